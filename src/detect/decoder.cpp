#include "barkonce/detect/decoder.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "strings.hpp"

namespace barkonce {
namespace {

using detect::has;
using detect::npos;

// Returns the offset past the JSON string that opens at `at`, or the end of a truncated text.
std::size_t string_end(std::string_view text, std::size_t at) {
  while ((at = text.find('"', at + 1)) != npos) {
    if ((at - text.find_last_not_of('\\', at - 1)) % 2 == 1) return at + 1;
  }
  return text.size();
}

// The journal writes what is not printable as an array of bytes.
std::string bytes_in(std::string_view array) {
  std::string bytes;
  for (const auto item : split(array, ',')) {
    const auto digits = trim(item);
    unsigned char byte = 0;
    if (std::from_chars(digits.begin(), digits.end(), byte).ec == std::errc{})
      bytes += static_cast<char>(byte);
  }
  return bytes;
}

// Visits the members of a flat object. A whole parse of each would be twenty times slower, and would
// refuse a line that was cut.
template <class Visit>
void each_member(std::string_view text, Visit visit) {
  for (auto key = text.find('"'); key != npos;) {
    const auto key_end = string_end(text, key);
    const auto value = text.find_first_not_of(" \t\r\n:", key_end);
    if (value == npos) return;
    const auto name = text.substr(key + 1, key_end - key - 2);
    auto end = value;
    if (text[value] == '"') {
      end = string_end(text, value);
      const auto quoted = text.substr(value, end - value);
      const auto parsed = quoted.find('\\') == npos ? Json() : parse_json(valid_utf8(quoted));
      visit(name, parsed.is_string() ? parsed.template get_ref<const std::string&>()
                                     : quoted.substr(1, quoted.size() - 2));
    } else if (text[value] == '[' || text[value] == '{') {
      end = text.find(text[value] == '[' ? ']' : '}', value);
      if (text[value] == '[') visit(name, bytes_in(text.substr(value + 1, end - value - 1)));
    }
    key = text.find('"', end);
  }
}

Entry container_of(const std::string& path) {
  static const RE2 docker(R"(([0-9a-f]{12})[0-9a-f]{52}-json\.log)");
  static const RE2 pod(R"(([^/_]+)_([^/_]+)_[0-9a-f-]{32,36}/([^/]+)/\d+\.log)");
  static const RE2 link(R"(([^/_]+)_([^/_]+)_([^/]+)-[0-9a-f]{64}\.log)");
  std::string space;
  std::string name;
  std::string container;
  if (RE2::PartialMatch(path, pod, &space, &name, &container) ||
      RE2::PartialMatch(path, link, &name, &space, &container)) {
    return {.unit = space + "/" + name + "/" + container};
  }
  RE2::PartialMatch(path, docker, &container);
  return {.container = container};
}

}  // namespace

std::string piece_after(std::string_view piece) {
  constexpr std::size_t overlap = 1024;
  return std::string(cut_mark).append(piece.substr(piece.size() - std::min(piece.size(), overlap)));
}

Decoder::Decoder(std::string source, TimestampReader timestamps)
    : source_(std::move(source)), timestamps_(std::move(timestamps)) {}

Decoder Decoder::sampler() const {
  Decoder other("", timestamps_.literal());
  other.format_ = format_;
  return other;
}

Decoder::Format Decoder::detect_format(std::string_view lines) {
  // journalctl may begin with a hint or a heading.
  while (lines.starts_with("-- ") || lines.starts_with("Hint: ") || lines.starts_with("      ") ||
         lines.starts_with('\n') || lines.starts_with("\r\n")) {
    lines.remove_prefix(std::min(lines.find('\n'), lines.size() - 1) + 1);
  }
  if (lines.empty()) return Format::undecided;
  const auto first = trim(lines.substr(0, lines.find('\n')));

  if (first.starts_with("{\"log\":")) return Format::json_file;
  if (first.starts_with('{') || first.starts_with("\x1e{") || first.starts_with("data: {")) {
    const auto object = first == "{" ? lines.substr(0, lines.find("\n}")) : first;
    return has(object, "\"__REALTIME_TIMESTAMP\"") || has(object, "\"__CURSOR\"") ? Format::json
                                                                                  : Format::plain;
  }
  if (first.starts_with("__CURSOR=") || first.starts_with("__REALTIME_TIMESTAMP=")) return Format::exported;
  if (has(first, " [s=") && has(first, ";i=") && first.ends_with(']')) return Format::verbose;
  const auto words = split(first.substr(0, 60), ' ');
  const bool cri = words.size() > 2 && (words[1] == "stdout" || words[1] == "stderr") &&
                   (words[2] == "F" || words[2] == "P" || words[2].find(':') == 1);
  return cri ? Format::cri : Format::plain;
}

void Decoder::recognise(std::string_view first_lines) {
  format_ = detect_format(with_plain_spaces(first_lines, respaced_));
  if (format_ == Format::json_file || format_ == Format::cri) container_ = container_of(source_);
}

Block Decoder::decode(std::string_view lines) {
  if (format_ == Format::undecided) recognise(lines);
  if (format_ != Format::exported)
    lines = with_plain_spaces(lines, respaced_);  // The export format counts its bytes.
  if (format_ == Format::plain || format_ == Format::undecided) return {lines, {}, source_, timestamps_};
  messages_.clear();
  for (auto end = lines.find('\n'); end != npos; lines.remove_prefix(end + 1), end = lines.find('\n')) {
    auto line = lines.substr(0, end);
    if (line.ends_with('\r') && (format_ != Format::exported || field_.empty())) line.remove_suffix(1);
    // The later pieces of a wrapped line cannot be unwrapped.
    if (line.starts_with(cut_mark) && (format_ != Format::exported || field_.empty())) {
      lost_ = true;
      continue;
    }
    if (format_ == Format::json) decode_json(line);
    if (format_ == Format::exported) decode_export(line);
    if (format_ == Format::verbose) decode_verbose(line);
    if (format_ == Format::json_file) decode_json_file(line);
    if (format_ == Format::cri) decode_cri(line);
  }
  return {messages_.text, messages_.entries, source_, timestamps_};
}

Block Decoder::finish() {
  messages_.clear();
  end_entry();
  for (const bool is_stderr : {false, true}) {
    if (!pieces_[is_stderr].empty()) add_piece("", true, is_stderr, "");
  }
  return {messages_.text, messages_.entries, source_, timestamps_};
}

void Decoder::extend_value(std::string_view more) {
  const auto room = longest_line - std::min(longest_line, value_.size());
  value_ += more.substr(0, room);
  lost_ |= more.size() > room && (field_.empty() || field_ == "MESSAGE");
}

void Decoder::end_entry() {
  if (!field_.empty()) fields_.set(field_, value_);
  field_.clear();
  value_.clear();
  const auto before = messages_.entries.size();
  fields_.finish(messages_);
  for (Entry& entry : std::span(messages_.entries).subspan(before)) {
    if (entry.at) entry.at = timestamps_.time_of({*entry.at});
  }
}

void Decoder::decode_json(std::string_view line) {
  const bool pretty = line == "{" || !value_.empty();
  if (pretty) extend_value(line);
  if (pretty && line != "}") return;
  each_member(pretty ? value_ : line,
              [&](std::string_view name, std::string_view value) { fields_.set(name, value); });
  end_entry();
}

// A value that is not printable follows its name as a 64-bit size, that many bytes and a newline.
void Decoder::decode_export(std::string_view line) {
  if (field_.empty()) {
    const auto equals = line.find('=');
    if (line.empty()) end_entry();
    if (equals != npos) return fields_.set(line.substr(0, equals), line.substr(equals + 1));
    field_ = line;
    value_size_ = 0;
    return;
  }
  extend_value(line);
  extend_value("\n");
  value_size_ += line.size() + 1;
  std::uint64_t size = 0;
  if (value_size_ <= sizeof size) return;
  std::memcpy(&size, value_.data(), sizeof size);
  if (value_size_ - sizeof size <= std::min<std::uint64_t>(le64toh(size), longest_line - 1 - sizeof size))
    return;
  fields_.set(field_, std::string_view(value_).substr(sizeof size, le64toh(size)));
  field_.clear();
  value_.clear();
}

void Decoder::decode_verbose(std::string_view line) {
  constexpr std::string_view indent = "    ";
  if (!line.starts_with(indent)) {
    end_entry();
    // The cursor has the time in hexadecimal microseconds, where the words before it have an ambiguous zone.
    std::int64_t micros = 0;
    if (const auto at = line.find(";t="); at != npos)
      std::from_chars(line.begin() + at + 3, line.end(), micros, 16);
    return fields_.set("__REALTIME_TIMESTAMP", std::to_string(micros));
  }
  line.remove_prefix(indent.size());
  if (const auto equals = line.find('='); !line.starts_with(' ') && equals != npos) {
    if (!field_.empty()) fields_.set(field_, value_);
    field_ = line.substr(0, equals);
    value_ = line.substr(equals + 1);
  } else {
    extend_value("\n");
    extend_value(line.substr(std::min(line.size(), field_.size() + 1)));
  }
}

void Decoder::decode_json_file(std::string_view line) {
  std::string piece;
  std::string time;
  bool is_stderr = false;
  each_member(line, [&](std::string_view name, std::string_view value) {
    if (name == "log") piece = value;
    if (name == "time") time = value;
    if (name == "stream") is_stderr = value == "stderr";
  });
  add_piece(piece, piece.ends_with('\n'), is_stderr, time);
}

void Decoder::decode_cri(std::string_view line) {
  std::array<std::string_view, 3> words;  // The time, the stream and the tags.
  for (auto& word : words) word = detect::take_until(line, ' ');
  add_piece(line, !words[2].starts_with('P'), words[1] == "stderr", words[0]);
}

void Decoder::add_piece(std::string_view piece, bool last, bool is_stderr, std::string_view time) {
  std::string& line = pieces_[is_stderr];
  line += piece;
  if (!last && line.size() < longest_line) return;
  Entry entry = container_;
  if (const auto stamp = timestamps_.read(time)) entry.at = stamp->at;
  std::string next = last ? "" : piece_after(line);
  if (!last) line += cut_mark;
  messages_.add(std::move(entry), line);
  line = std::move(next);
}

}  // namespace barkonce
