#include "stamp_forms.hpp"

#include <algorithm>
#include <charconv>

namespace barkonce::detect {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_letter(char c) {
  return is_upper(c) || (c >= 'a' && c <= 'z') || static_cast<unsigned char>(c) > 127;
}

// Tries each way of writing a time at one place in a line. This runs for every matching line of a
// backlog, which is why it is no regular expression.
class Parser {
 public:
  Parser(std::string_view line, std::size_t start) : line_(line), start_(start), at_(start) {}

  // Inlining lets the compiler specialise each step for its count of digits.
  [[gnu::flatten]] std::optional<ParsedStamp> parse() {
    const bool found = year_first() || reset().month_first() || reset().day_first() ||
                       reset().weekday_first() || reset().klog() || reset().tai() || reset().seconds();
    found_.end = at_;
    return found ? std::optional(found_) : std::nullopt;
  }

 private:
  Parser& reset() {
    at_ = start_;
    found_ = {};
    return *this;
  }

  char next(std::size_t ahead = 0) const { return at_ + ahead < line_.size() ? line_[at_ + ahead] : '\n'; }
  bool take(char c) { return next() == c && ++at_ > 0; }
  bool take(std::string_view text) { return line_.substr(at_).starts_with(text) && (at_ += text.size()) > 0; }

  bool spaces() {
    const auto before = at_;
    while (next() == ' ') ++at_;
    return at_ > before;
  }

  template <class Number>
  bool number(Number& value, std::size_t least, std::size_t most) {
    std::size_t count = 0;
    Number read = 0;
    for (; count < most && is_digit(next(count)); ++count) read = read * 10 + (next(count) - '0');
    if (count < least) return false;
    at_ += count;
    value = read;
    return true;
  }

  std::string_view word() {
    const auto before = at_;
    while (at_ - before < 24 && (is_letter(next()) || (next() == '.' && at_ > before))) ++at_;
    return line_.substr(before, at_ - before);
  }

  void fraction() {
    if ((next() != '.' && next() != ',') || !is_digit(next(1))) return;
    ++at_;
    int milliseconds = 0;
    for (int place = 0; place < 3; ++place)
      milliseconds = milliseconds * 10 + (is_digit(next()) ? line_[at_++] - '0' : 0);
    found_.clock += Duration(milliseconds);
    at_ = std::find_if_not(line_.begin() + at_, line_.end(), is_digit) - line_.begin();
  }

  bool clock(bool seconds_optional = false) {
    int hour = 0;
    int minute = 0;
    int second = 0;
    if (!(number(hour, 1, 2) && take(':') && number(minute, 2, 2))) return false;
    if (next() == ':' && is_digit(next(1)) ? !(take(':') && number(second, 2, 2)) : !seconds_optional)
      return false;
    found_.clock = std::chrono::seconds(hour * 3600 + minute * 60 + second);
    fraction();
    if (next(3) == ' ' || next(3) == ']') {
      if (take(" PM")) found_.clock += hour < 12 ? 12h : 0h;
      if (take(" AM")) found_.clock -= hour == 12 ? 12h : 0h;
    }
    return hour < 24 && minute < 60 && second <= 60;
  }

  bool numeric_zone() {
    const int sign = next() == '-' ? -1 : 1;
    int hours = 0;
    int minutes = 0;
    if (!(take('+') || take('-')) || !number(hours, 2, 2)) return false;
    if (next() == ':' && is_digit(next(1))) ++at_;
    number(minutes, 2, 2);
    if (hours > 14 || minutes > 59 || is_digit(next())) return false;
    found_.offset = std::chrono::minutes(sign * (hours * 60 + minutes));
    return true;
  }

  // Any word in capitals is a zone only where one must follow: elsewhere it may be a level.
  bool zone(bool expected = false) {
    const auto before = at_;
    if (take('Z') || take('z')) found_.offset = 0ms;
    if (found_.offset) return true;
    take(' ');
    if (numeric_zone()) return true;
    at_ = before;
    if (take(' ') && is_upper(next()) && is_upper(next(1))) {
      found_.offset = zone_named(word());
      if (found_.offset || expected) return true;
    }
    at_ = before;
    return true;
  }

  bool month() {
    if (!is_digit(next())) return (found_.month = month_named(word())) != 0;
    return number(found_.month, 1, 2) && (take("月") || take("월"));
  }

  bool date_and_clock() {
    if (!number(found_.year, 4, 4)) return false;
    const char mark = next();
    if (mark != '-' && mark != '/' && mark != '.') return false;
    if (!(take(mark) && number(found_.month, 1, 2) && take(mark) && number(found_.day, 1, 2))) return false;
    if (take('_')) found_.offset = 0ms;  // svlogd writes UTC.
    return (found_.offset || take('T') || take('t') || take(" - ") || spaces()) && clock(true);
  }

  // 2026-11-18T03:07:54-0600
  bool year_first() { return date_and_clock() && zone(); }

  // Nov 14 10:07:56, and Nov 14, 2026 10:07:56 PM
  bool month_first() {
    spaces();
    if (!(month() && spaces() && number(found_.day, 1, 2))) return false;
    take(',');
    if (!spaces()) return false;
    return (!number(found_.year, 4, 4) || spaces()) && clock();
  }

  // 29-Apr-2026 09:11:49, 29/Apr/2026:09:11:49 +0200 and 29.04.2026 09:11:49
  bool day_first() {
    if (!number(found_.day, 1, 2)) return false;
    const char mark = next();
    if (mark != '-' && mark != '/' && mark != ' ' && mark != '.') return false;
    ++at_;
    return (mark == '.' ? number(found_.month, 1, 2) : month()) && take(mark) && number(found_.year, 4, 4) &&
           (take(':') || spaces()) && clock() && zone();
  }

  // Tue 2026-06-23 14:41:14 IST, Tue Jun 23 14:41:14 2026, and Tue, 23 Jun 2026 14:41:14 GMT
  bool weekday_first() {
    const auto day = word();
    if (day.empty() || day.size() > 9 || (day.size() > 1 && is_upper(day[1]))) return false;
    if (take(", ")) return day_first();
    if (!spaces()) return false;
    const auto date = at_;
    if (date_and_clock()) return (day.size() <= 4 || !is_upper(day[0])) && zone(true);
    at_ = date;
    found_ = {};
    return month_first() && zone(true) && spaces() && number(found_.year, 4, 4);
  }

  // E1027 13:05:26.566377
  bool klog() {
    return (take('I') || take('W') || take('E') || take('F')) && number(found_.month, 2, 2) &&
           number(found_.day, 2, 2) && take(' ') && clock();
  }

  // @400000006b38bf57058ebfca
  bool tai() {
    if (line_.size() < at_ + 25 || !take("@40000000")) return false;
    const auto hex = [&](std::uint32_t& value) {
      const char* const first = line_.data() + at_;
      at_ += 8;
      return std::from_chars(first, first + 8, value, 16).ptr == first + 8;
    };
    std::uint32_t whole = 0;
    std::uint32_t nanos = 0;
    if (!hex(whole) || !hex(nanos)) return false;
    found_.kind = ParsedStamp::Kind::since_1970;
    found_.clock = std::chrono::seconds(whole) - 10s + Duration(nanos / 1'000'000);
    return true;
  }

  // 1790932275.198405, and [  123.456789]
  bool seconds() {
    spaces();
    std::int64_t whole = 0;
    if (!number(whole, 1, 10)) return false;
    found_.clock = std::chrono::seconds(whole);
    const auto point = at_;
    fraction();
    if (whole >= 1'000'000'000 && whole < 4'000'000'000) {
      found_.kind = ParsedStamp::Kind::since_1970;
      return at_ > point || next() == ']';
    }
    if (start_ == 0 || line_[start_ - 1] != '[' || at_ - point != 7) return false;
    found_.kind = ParsedStamp::Kind::since_boot;
    if (take(" <")) at_ = std::min(line_.find(']', at_), line_.size());  // journalctl's short-delta.
    return next() == ']';
  }

  std::string_view line_;
  std::size_t start_;
  std::size_t at_;
  ParsedStamp found_;
};

// Reads seconds, milliseconds, microseconds or nanoseconds since 1970, according to the magnitude.
std::optional<ParsedStamp> epoch_number(std::string_view text) {
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  for (const double per_second : {1.0, 1e3, 1e6, 1e9}) {
    if (value / per_second >= 1e9 && value / per_second < 4e9) {
      return ParsedStamp{.kind = ParsedStamp::Kind::since_1970,
                         .clock = Duration(std::int64_t(value / per_second * 1e3))};
    }
  }
  return std::nullopt;
}

std::optional<ParsedStamp> stamp_after_key(std::string_view line,
                                           std::initializer_list<std::string_view> keys) {
  for (const auto key : keys) {
    for (auto at = line.find(key); at != std::string_view::npos; at = line.find(key, at + 1)) {
      if (at > 0 && key[0] != '"' && line[at - 1] != ' ') continue;
      const auto value = line.substr(std::min(line.find_first_not_of(": \"", at + key.size()), line.size()));
      auto found = Parser(value, 0).parse();
      if (!found) found = epoch_number(value.substr(0, 32));
      if (!found) continue;
      found->end = 0;
      return found;
    }
  }
  return std::nullopt;
}

// Whether a word may precede a stamp without being prose: a level, a process id or a client's address.
bool is_preamble(std::string_view word) {
  return word.starts_with('[') ||
         std::ranges::none_of(word, [](char c) { return is_letter(c) && !is_upper(c); }) ||
         std::ranges::count(word, ':') > 1;
}

}  // namespace

std::optional<ParsedStamp> find_stamp(std::string_view line) {
  if (line.starts_with('{')) {
    return stamp_after_key(line, {R"("time")", R"("timestamp")", R"("ts")", R"("@timestamp")", R"("asctime")",
                                  R"("@t")", R"("date")", R"("datetime")"});
  }
  std::size_t at = 0;
  if (const auto close = line.substr(0, 5).find('>');
      line.starts_with('<') && close != std::string_view::npos) {
    at = close + (line.substr(close).starts_with(">1 ") ? 3 : 1);  // A syslog priority and version.
  }
  constexpr int words_before = 3;
  for (int word = 0; word <= words_before && at < line.size(); ++word) {
    const bool bracket = line[at] == '[';
    if (auto found = Parser(line, at + bracket).parse()) {
      if (word > 0 && found->kind != ParsedStamp::Kind::calendar) break;
      if (bracket && line.substr(found->end).starts_with(']')) ++found->end;
      if (word > 0) found->end = 0;
      return found;
    }
    const auto space = line.substr(0, 100).find(' ', at);
    if (space == std::string_view::npos || !is_preamble(line.substr(at, space - at))) break;
    at = line.find_first_not_of(' ', space);
  }
  return stamp_after_key(line.substr(0, 120), {"time=", "ts=", "timestamp="});
}

}  // namespace barkonce::detect
