#pragma once

#include <cstdint>
#include <string>

#include "barkonce/model/json.hpp"

namespace barkonce::logs {

using Nanos = std::int64_t;  // Nanoseconds since 1970. Docker's cursors need all the digits.

constexpr Nanos nanos(Duration duration) { return std::chrono::nanoseconds(duration).count(); }
constexpr Nanos nanos(Time time) { return nanos(time.time_since_epoch()); }
constexpr Time time_of(Nanos at) { return Time(Duration(at / nanos(1ms))); }

// Reads RFC 3339 in any zone. Returns 0 for anything else, and for Docker's "never".
Nanos read_docker_time(std::string_view word);
std::string query_time(Nanos at);

// A position in the events or in a container's output. Docker can only be asked for everything since a time.
// The names of the members are keys in the checkpoint.
struct DockerCursor {
  Nanos at = 0;
  int count = 0;      // How many entries were read with exactly that time.
  Nanos from = 0;     // After the clock stepped back, new entries may be stamped as early as this.
  Nanos highest = 0;  // After the clock stepped back, old entries may be stamped as late as this.

  void advance(Nanos time);
  void rewind(Nanos to);  // Records that the clock stepped back, at most to this time.
  Nanos earliest() const { return from != 0 ? from : at; }
  std::string since() const;
};
BARKONCE_STORED(DockerCursor, at, count, from, highest)

// Recognises the entries that were already read, in a response to a request with `cursor.since()`.
class RepeatFilter {
 public:
  explicit RepeatFilter(DockerCursor cursor = {}) : cursor_(cursor) {}
  bool operator()(Nanos time, Nanos now);
  // Whether the last entry read has yet to be repeated.
  bool expects_more() const { return cursor_.count > 0; }

 private:
  DockerCursor cursor_;
};

}  // namespace barkonce::logs
