#include "recorder.hpp"

#include <spdlog/spdlog.h>

namespace barkonce {
namespace {

constexpr Duration longest_stall = 2s;
constexpr Duration hung_after = 30s;
constexpr Duration write_retry_interval = 1s;
constexpr std::size_t minor_changes_per_batch = 2000;  // So that an event never waits long behind them.

// Runs `work` off the loop; `done` gets what it threw, or an empty text.
void offload_catching(Loop& loop, Task work, std::function<void(const std::string&)> done) {
  const auto error = std::make_shared<std::string>();
  loop.offload(
      [work = std::move(work), error] {
        try {
          work();
        } catch (const std::exception& thrown) {
          *error = thrown.what();
        }
      },
      [done = std::move(done), error] { done(*error); });
}

}  // namespace

Recorder::Recorder(Loop& loop, Core& core, Store store, Hooks hooks)
    : loop_(loop), core_(core), store_(std::make_shared<Store>(std::move(store))), hooks_(std::move(hooks)) {
  end_stall_watch("");
}

bool Recorder::due() const {
  return core_.has_changes() || minor_changes_ > 0 || (checkpoints_ && core_.has_checkpoints());
}

void Recorder::write() {
  if (batch_ || job_running_) return;
  if (due()) {
    const auto minor = std::min(minor_changes_, minor_changes_per_batch);
    minor_changes_ -= minor;
    checkpoints_ = false;
    batch_ = std::make_shared<Batch>(core_.take_batch(minor, hooks_.now()));
    on_this_batch_ = std::exchange(on_next_batch_, {});
    attempt();
  } else if (!jobs_.empty()) {
    run_job();
  }
}

void Recorder::watch_for_stall() {
  stall_ = loop_.after(longest_stall, [this] {
    stalled_ = true;
    fail_waiters();
    stall_ = loop_.after(hung_after - longest_stall, [this] {
      report_condition("a write has not finished after " + human_duration(hung_after));
      hooks_.progress();
    });
  });
}

void Recorder::end_stall_watch(const std::string& error) {
  stall_.reset();
  stalled_ = false;
  condition_ = store_->take_condition();
  if (!condition_.repair.empty()) core_.store_everything(hooks_.now());
  report_condition(error);
}

void Recorder::report_condition(const std::string& error) {
  stuck_ = !error.empty();
  hooks_.condition(stuck_ ? Store::Condition{.failure = error, .in_memory = true} : condition_);
}

void Recorder::attempt() {
  watch_for_stall();
  offload_catching(
      loop_,
      [store = store_, batch = batch_] { store->use([&](Database& database) { commit(database, *batch); }); },
      [this](const std::string& error) { finished(error); });
}

void Recorder::finished(const std::string& error) {
  end_stall_watch(error);
  if (stuck_) {
    retry_ = loop_.after(write_retry_interval, [this] { attempt(); });
    fail_waiters();
  } else {
    batch_.reset();
    for (const Stored& stored : std::exchange(on_this_batch_, {})) stored(!failing());
  }
  hooks_.progress();
}

void Recorder::run_job() {
  job_running_ = true;
  watch_for_stall();
  offload_catching(
      loop_, [store = store_, work = jobs_.front().work] { work(*store); },
      [this](const std::string& error) {
        end_stall_watch("");
        jobs_.front().done(error);
        jobs_.pop_front();
        job_running_ = false;
        hooks_.progress();
      });
}

void Recorder::prune_step() {
  const auto more = std::make_shared<bool>(false);
  add({[cutoff = *cutoff_, more](Store& store) {
         store.use([&](Database& database) { *more = barkonce::prune(database, cutoff); });
       },
       [this, more](const std::string& error) {
         if (!error.empty()) spdlog::warn("cannot prune the history: {}", error);
         *more ? prune_step() : cutoff_.reset();
       }});
}

void Recorder::fail_waiters() {
  for (auto* waiting : {&on_this_batch_, &on_next_batch_}) {
    for (const Stored& stored : std::exchange(*waiting, {})) stored(false);
  }
}

void Recorder::when_stored(Stored stored) {
  if (stuck_ || stalled_) return stored(false);
  if (!batch_ && !due()) return stored(!failing());
  (due() ? on_next_batch_ : on_this_batch_).push_back(std::move(stored));
}

void Recorder::write_minor_changes() {
  minor_changes_ = core_.engine().alerts().minor_changes();
  write_checkpoints();
}

void Recorder::check_store() {
  if (jobs_.empty()) add({&Store::check, [](const std::string& /*error*/) {}});
}

void Recorder::write_checkpoints() { checkpoints_ = true; }

void Recorder::prune(Time cutoff) {
  if (!std::exchange(cutoff_, cutoff)) prune_step();
}

}  // namespace barkonce
