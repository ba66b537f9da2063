#include "barkonce/model/time.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <utility>

#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

namespace chrono = std::chrono;

struct Unit {
  Duration length;
  std::string_view symbol;
  std::string_view words;
};
constexpr std::array<Unit, 6> units{{{168h, "w", "week weeks"},
                                     {24h, "d", "day days"},
                                     {1h, "h", "hr hrs hour hours"},
                                     {1min, "m", "min mins minute minutes"},
                                     {1s, "s", "sec secs second seconds"},
                                     {1ms, "ms", "msec"}}};
constexpr Duration max_duration = chrono::years{100};

const Unit* find_unit(std::string_view word) {
  const auto* found = std::ranges::find_if(units, [&](const Unit& unit) {
    return unit.symbol == word || std::ranges::count(split(unit.words, ' '), word) > 0;
  });
  return found == units.end() ? nullptr : found;
}

// Consumes a text from its front. Every posted alert has two times, so `date::parse` or RE2 is too slow.
struct Cursor {
  std::string_view rest;

  bool skip(std::string_view any) {
    if (rest.empty() || any.find(rest.front()) == std::string_view::npos) return false;
    rest.remove_prefix(1);
    return true;
  }
  std::string_view take(char from, char to, std::size_t most = std::string_view::npos) {
    std::size_t length = 0;
    while (length < std::min(most, rest.size()) && rest[length] >= from && rest[length] <= to) ++length;
    const auto taken = rest.substr(0, length);
    rest.remove_prefix(length);
    return taken;
  }
  bool number(int& value, std::size_t least, std::size_t most) {
    const auto digits = take('0', '9', most);
    std::from_chars(digits.begin(), digits.end(), value);
    return digits.size() >= least;
  }
};

std::optional<Duration> time_of_day(Cursor& in) {
  int hour = 0;
  int minute = 0;
  int second = 0;
  if (!in.number(hour, 1, 2) || !in.skip(":") || !in.number(minute, 2, 2)) return std::nullopt;
  if (in.skip(":") && !in.number(second, 2, 2)) return std::nullopt;
  if (hour > 23 || minute > 59 || second > 60) return std::nullopt;
  Duration time = hour * 1h + minute * 1min + second * 1s;
  if (in.skip(".,")) {
    const auto digits = in.take('0', '9');
    if (digits.empty()) return std::nullopt;
    Duration place = 100ms;
    for (const char digit : digits.substr(0, 3)) time += (digit - '0') * std::exchange(place, place / 10);
  }
  return time;
}

std::optional<Duration> zone_offset(std::string_view zone) {
  if (zone == "Z" || zone == "z" || lower(zone) == "utc" || lower(zone) == "gmt") return Duration{};
  Cursor in{zone};
  int hours = 0;
  int minutes = 0;
  if (!in.skip("+-") || !in.number(hours, 2, 2)) return std::nullopt;
  in.skip(":");
  if (!in.rest.empty() && !in.number(minutes, 2, 2)) return std::nullopt;
  if (!in.rest.empty() || hours > 23 || minutes > 59) return std::nullopt;
  return (hours * 1h + minutes * 1min) * (zone.front() == '-' ? -1 : 1);
}

std::tm to_tm(Time time, std::tm* (*convert)(const std::time_t*, std::tm*)) {
  const std::time_t seconds = chrono::floor<chrono::seconds>(time).time_since_epoch().count();
  std::tm parts{};
  convert(&seconds, &parts);
  return parts;
}

Duration within_second(Time time) { return time - chrono::floor<chrono::seconds>(time); }

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  const std::string lowered = lower(trim(text));
  if (lowered == "0") return Duration{};
  Cursor in{lowered};
  double total = 0;
  do {
    const auto digits = in.take('.', '9');
    double count = 0;
    const auto read = std::from_chars(digits.begin(), digits.end(), count);
    in.take(' ', ' ');
    const Unit* unit = find_unit(in.take('a', 'z'));
    if (read.ec != std::errc{} || read.ptr != digits.end() || unit == nullptr) return std::nullopt;
    total += count * static_cast<double>(unit->length.count());
    in.take(' ', ' ');
  } while (!in.rest.empty());
  if (total > static_cast<double>(max_duration.count())) return std::nullopt;
  return Duration{std::llround(total)};
}

std::string format_duration(Duration duration) {
  std::string text;
  for (const Unit& unit : units) {
    if (unit.symbol == "w" || duration < unit.length) continue;
    text += fmt::format("{}{}", duration / unit.length, unit.symbol);
    duration %= unit.length;
  }
  return text.empty() ? "0s" : text;
}

std::string human_duration(Duration duration) {
  if (duration > 0ms && duration < 1s) return fmt::format("{} ms", duration.count());
  const auto seconds = chrono::round<chrono::seconds>(std::max(duration, 0ms)).count();
  if (seconds < 120 && seconds != 60) return fmt::format("{} s", seconds);
  const auto minutes = chrono::round<chrono::minutes>(duration).count();
  if (minutes < 120) return fmt::format("{} min", minutes);
  const auto pair = [](auto large, const char* large_unit, auto small, const char* small_unit) {
    return fmt::format("{} {}", large, large_unit) + (small ? fmt::format(" {} {}", small, small_unit) : "");
  };
  const auto hours = minutes / 60;
  return hours < 48 ? pair(hours, "h", minutes % 60, "min") : pair(hours / 24, "d", hours % 24, "h");
}

std::optional<Time> parse_time(std::string_view text) {
  Cursor in{trim(text)};
  int year = 0;
  int month = 0;
  int day = 0;
  if (!in.number(year, 4, 4) || !in.skip("-/.") || !in.number(month, 1, 2) || !in.skip("-/.") ||
      !in.number(day, 1, 2)) {
    return std::nullopt;
  }
  const auto date = chrono::year{year} / month / day;
  const auto clock = in.skip("Tt _") ? time_of_day(in) : Duration{};
  if (!date.ok() || !clock) return std::nullopt;
  const Time written = chrono::sys_days{date} + *clock;
  if (!in.rest.empty()) {
    const auto offset = zone_offset(trim(in.rest));
    return offset ? std::optional(written - *offset) : std::nullopt;
  }
  std::tm parts = to_tm(written, gmtime_r);
  parts.tm_isdst = -1;
  return Time{chrono::seconds{std::mktime(&parts)}} + within_second(written);
}

std::string rfc3339(Time time) {
  return fmt::format("{:%FT%T}.{:03}Z", to_tm(time, gmtime_r), within_second(time).count());
}

std::string local_time(Time time) { return fmt::format("{:%F %T}", to_tm(time, localtime_r)); }

}  // namespace barkonce
