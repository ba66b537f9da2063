#pragma once

#include <optional>
#include <vector>

#include "barkonce/model/time.hpp"

namespace barkonce::logs {

// The steps of the wall clock while a log is followed whose writer uses that same clock.
class ClockSteps {
 public:
  struct Step {
    Duration by;
    Time earliest;  // The look before it, on the new clock. Nothing written since has an earlier stamp.
  };

  std::optional<Step> look(Time wall, Duration steady);  // The step since the last look, if there was one.

  // The time on today's clock of an entry that is new, though it may have been stamped before a step.
  Time corrected(Time stamp) const;

 private:
  std::optional<Time> wall_;
  Duration steady_{};
  std::vector<Step> steps_;
};

}  // namespace barkonce::logs
