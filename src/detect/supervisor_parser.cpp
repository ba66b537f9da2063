#include "supervisor_parser.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>

#include "barkonce/model/text.hpp"
#include "strings.hpp"

namespace barkonce::detect {
namespace {

constexpr std::size_t longest_name = 255;

std::vector<std::string> all_patterns() {
  std::vector<std::string> patterns;
  for (const auto& supervisor : supervisors()) {
    for (const auto& message : supervisor.messages) patterns.emplace_back(message.pattern);
  }
  return patterns;
}

class Groups {
 public:
  Groups(const RE2& pattern, std::string_view text, RE2::Anchor anchor) : pattern_(pattern) {
    if (!pattern.Match(text, 0, text.size(), anchor, nullptr, 0)) return;
    found_.resize(pattern.NumberOfCapturingGroups() + 1);
    pattern.Match(text, 0, text.size(), anchor, found_.data(), static_cast<int>(found_.size()));
  }

  explicit operator bool() const { return !found_.empty(); }
  std::size_t size() const { return found_[0].size(); }

  std::optional<std::string> operator[](const std::string& name) const {
    const auto& names = pattern_.NamedCapturingGroups();
    const auto group = names.find(name);
    if (group == names.end() || found_[group->second].data() == nullptr) return std::nullopt;
    return printable(std::string_view(found_[group->second]).substr(0, longest_name));
  }

 private:
  const RE2& pattern_;
  std::vector<re2::StringPiece> found_;
};

int signal_in(std::string_view text) {
  for (int signal = 1; text.starts_with("SIG") && signal < SIGRTMIN; ++signal) {
    if (const char* const name = sigabbrev_np(signal); name != nullptr && text.substr(3) == name)
      return signal;
  }
  return number_in<std::uint8_t>(text);
}

void set_context(SupervisorEvent& event, const Line& line, const Block& block, Time at) {
  event.origin = printable(line.host.substr(0, longest_name));
  if (line.entry != nullptr && !line.entry->user.empty())
    event.origin += " user " + printable(line.entry->user);
  event.identifier = line.identifier;
  event.pid = line.pid;
  event.source = block.source;
  event.at = at;
  event.backlog = block.backlog;
}

}  // namespace

SupervisorParser::SupervisorParser(const std::string& restart_pattern, Duration horizon)
    : scanner_(all_patterns(), RE2::Latin1), horizon_(horizon) {
  for (const auto& supervisor : supervisors()) {
    const RE2* const identifier = *supervisor.identifier != 0
                                      ? &identifiers_.emplace_back(supervisor.identifier, RE2::Latin1)
                                      : nullptr;
    for (const auto& message : supervisor.messages) rows_.push_back({&supervisor, &message, identifier});
  }
  if (!restart_pattern.empty()) starts_.emplace(std::vector{restart_pattern}, RE2::Quiet);
}

// Keeps a service from imitating systemd, or from naming another unit in the words of another supervisor.
bool SupervisorParser::is_authentic(const Row& row, const Line& line, const SupervisorEvent& event) {
  const Entry* const entry = line.entry;
  const bool journal =
      entry != nullptr && (!entry->identifier.empty() || !entry->host.empty() || entry->pid != 0);
  if (row.supervisor->output != OutputStyle::by_identifier) {
    if (journal && event.name.ends_with(".service")) return false;
    return row.identifier == nullptr || line.identifier.empty() ||
           RE2::FullMatch(line.identifier, *row.identifier);
  }
  if (entry != nullptr && entry->manager) return true;
  if (entry != nullptr && (!entry->unit.empty() || !entry->container.empty()) && !journal) return false;
  // A failure between fork and exec is logged by the child, as `(name)`.
  const bool child = event.kind == EventKind::note && event.gives_cause;
  if (journal)
    return child && (entry->unit.empty() || entry->unit == event.name || entry->unit == "init.scope");
  if (child && (line.identifier.starts_with('(') || line.identifier.ends_with(event.name))) return true;
  // Without an identifier, "Started X" could come from any program.
  return line.identifier.empty() ? event.label.empty() : RE2::FullMatch(line.identifier, *row.identifier);
}

// On success, `text` is left with what follows the match.
std::optional<SupervisorEvent> SupervisorParser::parse(int index, const Line& line, std::string_view& text) {
  const Row& row = rows_[index];
  const Groups groups(scanner_.pattern(index), text, RE2::ANCHOR_START);
  if (!groups) return std::nullopt;
  SupervisorEvent event{.supervisor = row.supervisor,
                        .kind = row.message->kind,
                        .gives_cause = row.message->gives_cause,
                        .name = groups["name"].value_or(std::string(row.supervisor->service)),
                        .label = groups["label"].value_or(""),
                        .id = groups["id"].value_or(""),
                        .worker = groups["worker"].value_or("")};
  if (!is_authentic(row, line, event)) return std::nullopt;
  if (const auto pod = groups["pod"]) event.name = *groups["space"] + "/" + *pod + "/" + event.name;
  if (const auto times = groups["times"]) {
    event.times = std::max(1, number_in<int>(*times));
    event.span = std::chrono::seconds(number_in<int>(*groups["seconds"]));
  }
  if (const auto code = groups["code"]) event.status = number_in<std::uint16_t>(*code);
  if (const auto signal = groups["signal"]) event.status = 128 + signal_in(*signal);
  event.by_signal = groups["signal"].has_value();
  if (row.supervisor->output == OutputStyle::by_identifier) {
    event.user = line.pid > 1 && event.kind != EventKind::note;
    if (line.entry != nullptr && !line.entry->about.empty() && event.name.empty()) {
      if (!line.entry->about.ends_with(".service")) return std::nullopt;
      event.name = printable(line.entry->about.substr(0, longest_name));
    }
  }
  event.text = text.substr(0, 4000);
  text.remove_prefix(groups.size());
  return event;
}

void SupervisorParser::scan(const Block& block, const Visit& visit) {
  scanner_.scan(block.text, [&](std::string_view raw, std::span<const int> candidates) {
    const Line line = parse_line(block, raw);
    for (const int index : candidates) {
      auto rest = line.body;
      auto event = parse(index, line, rest);
      // What was parsed as a host and an identifier may be the start of the supervisor's message.
      if (!event && line.pid == 0 && line.rest.size() > line.message.size() &&
          rows_[index].identifier == nullptr) {
        event = parse(index, line, rest = line.rest);
      }
      if (!event) continue;
      const auto at = effective_time(block, raw, line.at, horizon_);
      // The kubelet lists all of a pod's failing containers in one line.
      for (std::string again; at && event; event = parse(index, line, rest)) {
        set_context(*event, line, block, *at);
        const bool more = event->kind == EventKind::backing_off;
        visit(std::move(*event), raw);
        if (!more) break;
        rest = again = ".go:0] " + std::string(rest.substr(0, 4000));
      }
      return;
    }
  });
  if (!starts_) return;
  starts_->scan(block.text, [&](std::string_view raw, std::span<const int>) {
    const auto text = valid_utf8(raw);
    const Groups groups(starts_->pattern(0), text, RE2::UNANCHORED);
    if (!groups) return;
    const Line line = parse_line(block, raw);
    const auto at = effective_time(block, raw, line.at, horizon_);
    if (!at || line.identifier == "docker events") return;
    SupervisorEvent event{.supervisor = &unseen_supervisor(),
                          .kind = EventKind::started,
                          .name = groups["service"].value_or(groups["instance"].value_or(""))};
    if (line.entry != nullptr) event.label = printable(line.entry->unit);
    if (event.label.empty() && line.pid > 0) event.label = printable(line.identifier);
    set_context(event, line, block, *at);
    visit(std::move(event), raw);
  });
}

}  // namespace barkonce::detect
