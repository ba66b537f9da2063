#pragma once

#include <deque>

#include "barkonce/system/loop.hpp"

namespace barkonce {

// Limits how many tasks run at once, and starts the rest in order. It is not thread-safe.
class Throttle {
 public:
  explicit Throttle(std::size_t limit)
      : usual_limit_(std::max<std::size_t>(limit, 1)), limit_(usual_limit_) {}

  void run(Task start, Duration now);  // Each task that has been started must `release` once.
  void release(Duration now);

  // Reports that the task that began at `began` ran out of resources. This halves the limit for ten minutes.
  // Tasks that began before the previous halving do not halve it again.
  void halve(Duration began, Duration now);

  // The latest moment at which a task was waiting.
  Duration last_throttled(Duration now) const { return waiting_.empty() ? last_throttled_ : now; }

 private:
  void start_waiting(Duration now);

  std::size_t usual_limit_;
  std::size_t limit_;
  std::size_t running_ = 0;
  std::deque<Task> waiting_;
  Duration halved_at_ = Duration::min();
  Duration last_throttled_{};
};

}  // namespace barkonce
