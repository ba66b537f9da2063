#include "barkonce/checks/log_check.hpp"

#include <algorithm>

#include "log_reader.hpp"

namespace barkonce {
namespace {

// A busy log is read at this interval, after a burst of this many immediate reads.
constexpr Duration busy_interval = 100ms;
constexpr int burst = 30;

// Each read that changes an alert writes the whole checkpoint, so a large checkpoint delays the next read.
constexpr std::size_t storm_bytes_per_millisecond = 256;
constexpr Duration longest_save_delay = 2s;

}  // namespace

void LogCheck::start(const Start& start) {
  reader_ = std::make_shared<LogReader>(start.checkpoint, start.daemon);
  if (start.daemon) wake_ = start.wake;
}

void LogCheck::stop() {
  wake_ = nullptr;
  waits_.clear();
}

void LogCheck::run(IoServices& io, const Run& run, Done done) {
  waits_.clear();
  if (!reader_) reader_ = std::make_shared<LogReader>("", false);
  reading_ = true;
  reader_->shift(std::exchange(step_, {}));
  // If the read comes long after an alert was closed, its unread lines may be new, and must count.
  const bool soon_after_close = steady_time() < closed_at_ + run.timeout;
  reader_->forget(closed_, soon_after_close);
  const auto self = std::static_pointer_cast<LogCheck>(shared_from_this());
  io.loop().offload([self, reader = reader_, run] { reader->read(*self, run); },
                    [self, &loop = io.loop(), closed = std::exchange(closed_, {}), soon_after_close,
                     done = std::move(done)] {
                      CheckResult result = self->finish_read(loop);
                      if (result.more && soon_after_close) self->closed_.insert(closed.begin(), closed.end());
                      done(std::move(result));
                    });
}

CheckResult LogCheck::finish_read(Loop& loop) {
  CheckResult result = std::move(reader_->result);
  reading_ = result.more;
  // These alerts were closed during the read.
  std::erase_if(result.observations, [&](const auto& one) { return closed_.contains(one.instance); });
  if (result.checkpoint && !closed_.empty())
    result.checkpoint = LogReader::with_forgotten(*result.checkpoint, closed_);

  if (result.checkpoint && result.urgent) {
    const Duration cost(result.checkpoint->size() / storm_bytes_per_millisecond);
    const Duration now = steady_time();
    throttled_until_ = std::min(std::max(throttled_until_, now) + std::min(cost, longest_save_delay),
                                now + burst * busy_interval + longest_save_delay);
  }
  if (wake_ && !result.more) watch(loop);
  return result;
}

bool LogCheck::forget(const std::string& instance) {
  closed_.insert(instance);
  closed_at_ = steady_time();
  return true;
}

std::optional<std::string> LogCheck::checkpoint(const std::string& stored) {
  auto pending = reading_ || step_ != 0ms ? std::nullopt : reader_->save_pending(*this);
  return closed_.empty() ? pending : LogReader::with_forgotten(pending.value_or(stored), closed_);
}

void LogCheck::clock_stepped(Duration step) {
  step_ += step;
  if (wake_) wake_();  // The alerts are stored with their new times, and the checkpoint must follow.
}

void LogCheck::watch(Loop& loop) {
  const Task notify = [this, &loop] { on_activity(loop); };
  auto next_poll = reader_->next_poll;
  try {
    for (const int descriptor : reader_->descriptors)
      waits_.push_back(loop.when_readable(descriptor, notify));
  } catch (const std::runtime_error&) {
    next_poll = std::min(next_poll.value_or(1s), 1000ms);  // The kernel has no room for another watch.
  }
  if (next_poll) waits_.push_back(loop.after(*next_poll, notify));
}

void LogCheck::on_activity(Loop& loop) {
  waits_.clear();
  const Duration now = steady_time();
  throttled_until_ = std::max(throttled_until_, now) + busy_interval;
  const Duration wait = throttled_until_ - now - burst * busy_interval;
  if (wait <= 0ms) return wake_();
  waits_.push_back(loop.after(wait, wake_));
}

}  // namespace barkonce
