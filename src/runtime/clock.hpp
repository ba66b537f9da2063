#pragma once

#include "barkonce/system/loop.hpp"

namespace barkonce {

// The wall clock, compared with the steady clock at each reading and twice a second. The hooks are called
// before a reading is returned, so the caller never sees a time that the state has not been adjusted to.
class Clock {
 public:
  struct Hooks {
    std::function<void(Duration step, Time now)> stepped;
    std::function<void(Duration length, Time now)> stalled;  // The machine was paused, or was swapping.
  };

  Clock(Loop& loop, Hooks hooks) : loop_(loop), hooks_(std::move(hooks)) { tick(); }
  Time now();

 private:
  void tick();

  Loop& loop_;
  Hooks hooks_;
  Duration last_read_ = steady_time();
  Duration offset_ = wall_time().time_since_epoch() - last_read_;
  Loop::Handle tick_;
};

}  // namespace barkonce
