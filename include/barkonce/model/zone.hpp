#pragma once

#include "barkonce/model/time.hpp"

namespace date {
class time_zone;
}

namespace barkonce {

using LocalTime = std::chrono::local_time<Duration>;

// A time zone; by default the process's own.
class Zone {
 public:
  static std::optional<Zone> named(const std::string& name);

  LocalTime local(Time time) const;
  // These two differ in an hour that summer time repeats. In an hour that it skips, both return the change.
  Time earliest(LocalTime local) const;
  Time latest(LocalTime local) const;

 private:
  Duration offset(Time time) const;

  const date::time_zone* zone_ = nullptr;
};

}  // namespace barkonce
