#include "barkonce/checks/log_check.hpp"

#include <algorithm>

#include "log_reader.hpp"

namespace barkonce {
namespace {

// A log that is written all the time is read this often, and a burst of this many writes each at once.
constexpr Duration busy_interval = 100ms;
constexpr int burst = 30;

// Each read that changes an alert writes the whole memory. In a storm, a large one makes the reads fewer.
constexpr std::size_t storm_bytes_per_millisecond = 256;
constexpr Duration longest_storm_rest = 2s;

}  // namespace

void LogCheck::start(const Start& start) {
  reader_ = std::make_shared<LogReader>(start.checkpoint, start.daemon);
  if (start.daemon) wake_ = start.wake;
}

void LogCheck::stop() {
  wake_ = nullptr;
  waits_.clear();
}

void LogCheck::run(World& world, const Run& run, Done done) {
  waits_.clear();
  if (!reader_) reader_ = std::make_shared<LogReader>("", false);
  reading_ = true;
  reader_->shift(std::exchange(step_, {}));
  // A read that comes long after the closing would take new lines for old ones.
  const bool prompt = steady_time() < closed_at_ + run.timeout;
  reader_->forget(closed_, prompt);
  const auto self = std::static_pointer_cast<LogCheck>(shared_from_this());
  world.loop().offload(
      [self, reader = reader_, run] { reader->read(*self, run); },
      [self, &loop = world.loop(), closed = std::exchange(closed_, {}), prompt, done = std::move(done)] {
        CheckResult report = self->finish_read(loop);
        if (report.more && prompt) self->closed_.insert(closed.begin(), closed.end());
        done(std::move(report));
      });
}

CheckResult LogCheck::finish_read(Loop& loop) {
  CheckResult report = std::move(reader_->report);
  reading_ = report.more;
  // These were closed while it read.
  std::erase_if(report.observations, [&](const auto& one) { return closed_.contains(one.instance); });
  if (report.checkpoint && !closed_.empty())
    report.checkpoint = LogReader::with_forgotten(*report.checkpoint, closed_);

  if (report.checkpoint && report.urgent) {
    const Duration cost(report.checkpoint->size() / storm_bytes_per_millisecond);
    const Duration now = steady_time();
    rested_ = std::min(std::max(rested_, now) + std::min(cost, longest_storm_rest),
                       now + burst * busy_interval + longest_storm_rest);
  }
  if (wake_ && !report.more) listen(loop);
  return report;
}

bool LogCheck::forget(const std::string& instance) {
  closed_.insert(instance);
  closed_at_ = steady_time();
  return true;
}

std::optional<std::string> LogCheck::checkpoint(const std::string& stored) {
  auto rest = reading_ || step_ != 0ms ? std::nullopt : reader_->save_rest(*this);
  return closed_.empty() ? rest : LogReader::with_forgotten(rest.value_or(stored), closed_);
}

void LogCheck::clock_stepped(Duration step) {
  step_ += step;
  if (wake_) wake_();  // The alerts are stored with their new stamps, and the memory must follow.
}

void LogCheck::listen(Loop& loop) {
  const Task hear = [this, &loop] { hear_news(loop); };
  auto again = reader_->again;
  try {
    for (const int descriptor : reader_->descriptors) waits_.push_back(loop.when_readable(descriptor, hear));
  } catch (const std::runtime_error&) {
    again = std::min(again.value_or(1s), 1000ms);  // The kernel has no room for another watch.
  }
  if (again) waits_.push_back(loop.after(*again, hear));
}

void LogCheck::hear_news(Loop& loop) {
  waits_.clear();
  const Duration now = steady_time();
  rested_ = std::max(rested_, now) + busy_interval;
  const Duration wait = rested_ - now - burst * busy_interval;
  if (wait <= 0ms) return wake_();
  waits_.push_back(loop.after(wait, wake_));
}

}  // namespace barkonce
