#pragma once

#include <cstdint>
#include <string>

#include "barkonce/model/json.hpp"

namespace barkonce::logs {

using Nanos = std::int64_t;  // Since 1970. Docker's cursors need all the digits.

constexpr Nanos nanos(Duration duration) { return std::chrono::nanoseconds(duration).count(); }
constexpr Nanos nanos(Time time) { return nanos(time.time_since_epoch()); }
constexpr Time time_of(Nanos at) { return Time(Duration(at / nanos(1ms))); }

Nanos read_docker_time(std::string_view word);  // RFC 3339 in any zone; 0 for anything else, or for "never".
std::string query_time(Nanos at);

// A place in the events, or in a container's output. Docker can only be asked for what came since a time.
struct DockerCursor {
  Nanos at = 0;
  int count = 0;  // How many were read with that very time.
  // After a step back of the clock:
  Nanos from = 0;     // what is new may be stamped as early as this,
  Nanos highest = 0;  // and what is old as late as this.

  void advance(Nanos time);
  void rewind(Nanos to);  // The clock went back, at most that far.
  Nanos earliest() const { return from != 0 ? from : at; }
  std::string since() const;
};
BARKONCE_STORED(DockerCursor, at, count, from, highest)

// Tells what has been read before, in a reply that was asked for with `cursor.since()`.
class Repeats {
 public:
  explicit Repeats(DockerCursor cursor = {}) : cursor_(cursor) {}
  bool operator()(Nanos time, Nanos now);
  bool expects_more() const { return cursor_.count > 0; }  // The last that was read has not come again.

 private:
  DockerCursor cursor_;
};

}  // namespace barkonce::logs
