#pragma once

#include <deque>

#include "barkonce/system/loop.hpp"

namespace barkonce {

// Lets a limited number of tasks be under way at once, and starts the rest in order. For one thread.
class Throttle {
 public:
  explicit Throttle(std::size_t limit)
      : usual_limit_(std::max<std::size_t>(limit, 1)), limit_(usual_limit_) {}

  void run(Task start, Duration now);  // Each task that has been started must `release` once.
  void release(Duration now);

  // The task that began at `began` failed for want of resources, so half as many may run for a while. Tasks
  // that began together count as one such failure.
  void halve(Duration began, Duration now);

  // The latest moment at which a task was waiting.
  Duration last_wait(Duration now) const { return waiting_.empty() ? last_wait_ : now; }

 private:
  void start_waiting(Duration now);

  std::size_t usual_limit_;
  std::size_t limit_;
  std::size_t running_ = 0;
  std::deque<Task> waiting_;
  Duration halved_at_ = Duration::min();
  Duration last_wait_{};
};

}  // namespace barkonce
