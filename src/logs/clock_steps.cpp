#include "barkonce/logs/clock_steps.hpp"

#include <utility>

namespace barkonce::logs {
namespace {

constexpr Duration largest_drift = 2s;
constexpr std::size_t steps_kept = 16;

}  // namespace

std::optional<ClockSteps::Step> ClockSteps::detect(Time wall, Duration steady) {
  const Duration passed = steady - std::exchange(steady_, steady);
  const auto before = std::exchange(wall_, wall);
  if (!before || std::chrono::abs(wall - *before - passed) <= largest_drift) return std::nullopt;
  if (steps_.size() == steps_kept) steps_.erase(steps_.begin());
  return steps_.emplace_back(Step{wall - *before - passed, wall - passed});
}

Time ClockSteps::corrected(Time stamp) const {
  for (const Step& step : steps_) {
    if (step.by > 0ms ? stamp < step.earliest : stamp > *wall_ + largest_drift) stamp += step.by;
  }
  return stamp;
}

}  // namespace barkonce::logs
