#include "barkonce/system/throttle.hpp"

namespace barkonce {
namespace {

constexpr Duration lowered_for = 10min;

}  // namespace

void Throttle::run(Task start, Duration now) {
  if (now > halved_at_ + lowered_for) limit_ = usual_limit_;
  start_waiting(now);
  if (running_ >= limit_) return waiting_.push_back(std::move(start));
  ++running_;
  start();
}

void Throttle::release(Duration now) {
  --running_;
  start_waiting(now);
}

void Throttle::halve(Duration began, Duration now) {
  if (began <= halved_at_) return;
  limit_ = std::max<std::size_t>(running_ / 2, 1);
  halved_at_ = now;
}

void Throttle::start_waiting(Duration now) {
  while (running_ < limit_ && !waiting_.empty()) {
    const Task start = std::move(waiting_.front());
    waiting_.pop_front();
    last_throttled_ = now;
    ++running_;
    start();
  }
}

}  // namespace barkonce
