#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace barkonce {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;  // Wall time. Pure parts take it as an argument.

inline std::optional<Time> earliest(std::optional<Time> one, std::optional<Time> other) {
  return !one || (other && *other < *one) ? other : one;
}

inline void shift_time(std::optional<Time>& time, Duration step) {
  if (time) *time += step;
}

// Reads `250ms`, `1h30m`, `1.5h`, `7d` or `2 min`, in any letter case, up to 100 years.
std::optional<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);  // As in a configuration: `1h30m`.
std::string human_duration(Duration duration);   // For a sentence: `16 s`, `60 min`, `3 h 5 min`.

// Reads a date, with or without a time and a zone. Without a zone it is local.
std::optional<Time> parse_time(std::string_view text);
std::string rfc3339(Time time);     // UTC, with milliseconds.
std::string local_time(Time time);  // `2027-01-02 03:00:16`.

}  // namespace barkonce
