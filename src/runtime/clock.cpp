#include "clock.hpp"

#include <spdlog/spdlog.h>

namespace barkonce {
namespace {

constexpr Duration largest_drift = 2s;
constexpr Duration tick_interval = 500ms;

}  // namespace

Time Clock::now() {
  const Time wall = wall_time();
  const Duration steady = steady_time();
  const Duration offset = wall.time_since_epoch() - steady;
  const Duration step = offset - std::exchange(offset_, offset);
  const Duration gap = steady - std::exchange(last_read_, steady);
  if (std::chrono::abs(step) > largest_drift) {
    spdlog::warn("the clock jumped {} by {}", step > 0ms ? "forward" : "back",
                 human_duration(std::chrono::abs(step)));
    hooks_.stepped(step, wall);
  }
  if (gap > 2 * tick_interval) {
    spdlog::debug("barkonce did not run for {}", human_duration(gap));
    hooks_.stalled(gap, wall);
  }
  return wall;
}

void Clock::tick() {
  tick_ = loop_.after(tick_interval, [this] {
    now();
    tick();
  });
}

}  // namespace barkonce
