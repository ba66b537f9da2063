#include "line.hpp"

#include <algorithm>
#include <array>

#include "barkonce/model/text.hpp"
#include "stamp_forms.hpp"
#include "strings.hpp"

namespace barkonce {
namespace detect {
namespace {

const Entry* entry_of(const Block& block, std::string_view line) {
  const auto offset = static_cast<std::size_t>(line.data() - block.text.data());
  const auto after = std::ranges::upper_bound(block.entries, offset, {}, &Entry::offset);
  return after == block.entries.begin() ? nullptr : &*(after - 1);
}

std::string_view after_colours(std::string_view text) {
  while (text.starts_with("\x1b[") && text.substr(0, 20).find('m') != npos)
    text.remove_prefix(text.find('m') + 1);
  return text;
}

std::string_view after_stamp(std::string_view text, std::size_t end) {
  constexpr std::size_t s6_stamp = 29;  // s6 puts two spaces after a stamp of this length.
  if (end == s6_stamp && text[10] == ' ' && text.substr(end).starts_with("  ")) ++end;
  text.remove_prefix(end);
  if (end > 0 && text.starts_with(':')) text.remove_prefix(1);
  if (end > 0 && text.starts_with(' ')) text.remove_prefix(1);
  return text;
}

// Words that stand where syslog has the host, in logs that have none.
bool is_no_host(std::string_view word) {
  constexpr std::array<std::string_view, 16> known{
      "INFO",  "WARN",     "WARNING", "CRIT",  "ERRO", "ERROR", "DEBG",         "DEBUG",
      "FATAL", "CRITICAL", "NOTICE",  "TRACE", "PM2",  "runsv", "s6-supervise", "-"};
  return word.empty() || word.ends_with(':') || word.front() == '[' || word.front() == '(' ||
         std::ranges::count(known, word) > 0;
}

// `HOST IDENTIFIER[PID]: `. Either the host or the process id may be missing, and BusyBox adds a facility.
void take_syslog_header(Line& line) {
  std::string_view text = line.rest;
  std::string_view host;
  for (int position = 0; position < 3; ++position) {
    auto word = take_until(text, ' ');
    const bool colon = word.ends_with(':');
    if (colon) word.remove_suffix(1);
    const auto bracket = word.ends_with(']') ? word.rfind('[') : npos;
    const int pid = bracket != npos && bracket > 0 ? number_in(word.substr(bracket + 1)) : 0;
    if (pid > 0 ? colon || text.starts_with('(') : colon && (position > 0 || word == "kernel")) {
      line.host = host;
      line.identifier = word.substr(0, pid > 0 ? bracket : npos);
      line.pid = pid;
      line.message = text;
      return;
    }
    if (colon || (position == 0 ? is_no_host(word) : word.find('.') == npos)) return;
    if (position == 0) host = word;
  }
}

// RFC 5424: `HOST IDENTIFIER PID ID DATA `.
void take_protocol_header(Line& line) {
  std::string_view text = line.rest;
  line.host = take_until(text, ' ');
  line.identifier = take_until(text, ' ');
  line.pid = number_in(take_until(text, ' '));
  take_until(text, ' ');
  if (text.starts_with('[')) text.remove_prefix(std::min(text.find("] "), text.size()));
  take_until(text, ' ');
  line.message = text.starts_with(' ') ? text.substr(1) : text;
}

// `web-1  | ` from Docker Compose, and `0|api | ` from `pm2 logs`.
std::string_view take_label(std::string_view& text) {
  while (text.starts_with('\0')) text.remove_prefix(1);  // A power cut can leave zeros in a file.
  text = after_colours(text);
  const auto bar = text.substr(0, 80).find(" | ");
  auto label = bar == npos || text.starts_with(' ') ? "" : trim(text.substr(0, bar));
  if (label.empty() || label.find_first_of(" :") != npos || is_no_host(label) != (label == "PM2")) return {};
  text = after_colours(text.substr(bar + 3));
  return label.substr(label.find('|') + 1);
}

}  // namespace

Line parse_line(const Block& block, std::string_view line) {
  Line parsed{.rest = line, .message = line, .entry = entry_of(block, line)};
  if (const Entry* const entry = parsed.entry) {
    parsed.at = stamp_of(block, line);
    parsed.host = entry->host;
    parsed.identifier = entry->identifier;
    parsed.pid = entry->pid;
  } else {
    parsed.identifier = take_label(line);
    parsed.rest = parsed.message = line;
    if (const auto stamp = block.timestamps.read(line)) {
      parsed.at = stamp->at;
      parsed.rest = parsed.message = after_stamp(line, stamp->end);
      if (stamp->end > 0 && parsed.identifier.empty()) {
        line.starts_with('<') && line.substr(0, 8).find(">1 ") != npos ? take_protocol_header(parsed)
                                                                       : take_syslog_header(parsed);
      }
    }
  }
  parsed.body = after_colours(parsed.message);
  if (parsed.at && !parsed.body.starts_with('{')) {
    if (const auto own = find_stamp(parsed.body)) parsed.body = after_stamp(parsed.body, own->end);
  }
  return parsed;
}

std::optional<Time> effective_time(const Block& block, std::string_view line, std::optional<Time> stamp,
                                   Duration horizon) {
  if (block.backlog) return stamp && *stamp >= block.timestamps.now() - horizon ? stamp : std::nullopt;
  return stamp ? *stamp
               : block.timestamps.estimate_time(block.text.substr(0, line.data() - block.text.data()));
}

}  // namespace detect

std::optional<Time> stamp_of(const Block& block, std::string_view line) {
  TimestampReader& timestamps = block.timestamps;
  if (const Entry* const entry = detect::entry_of(block, line); entry != nullptr && entry->at) {
    return timestamps.live() ? std::min(*entry->at, timestamps.now()) : *entry->at;
  }
  auto stamp = timestamps.read(line);
  if (!stamp && !detect::take_label(line).empty()) stamp = timestamps.read(line);
  return stamp ? std::optional(stamp->at) : std::nullopt;
}

}  // namespace barkonce
