#pragma once

#include <optional>
#include <vector>

#include "barkonce/model/time.hpp"

namespace barkonce::logs {

// Detects steps of the wall clock, and corrects the timestamps of a log whose writer uses the same clock.
class ClockSteps {
 public:
  struct Step {
    Duration by;
    Time earliest;  // The previous `detect`, on the new clock. No later entry has an earlier timestamp.
  };

  std::optional<Step> detect(Time wall, Duration steady);  // Returns the step since the last call, if any.

  // Converts the timestamp of a new entry, which may be from before a step, to the current clock.
  Time corrected(Time stamp) const;

 private:
  std::optional<Time> wall_;
  Duration steady_{};
  std::vector<Step> steps_;
};

}  // namespace barkonce::logs
