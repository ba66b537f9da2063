#include "scheduler.hpp"

#include <spdlog/spdlog.h>

#include <ctime>

namespace barkonce {
namespace {

constexpr Duration stuck_after = 5s;  // Beyond its timeout.
// A backlog is judged whole where it can be, so that a failure which ends in it is reported as over.
constexpr Duration gather_for = 3s;
constexpr std::size_t gather_most = 10'000;
constexpr std::size_t many_checks = 100;  // More checks than this are spread over their interval.

constexpr int most_extensions = 5;  // A machine that stalls all the time must still get its alerts.

Duration processor_time() { return Duration(std::clock() / (CLOCKS_PER_SEC / 1000)); }

bool all_ok(const CheckResult& result) {
  return !result.blind && std::ranges::all_of(result.observations, [](const Observation& observation) {
    return observation.verdict == Verdict::ok;
  });
}

std::vector<std::string> open_instances(const Engine& engine, const std::string& check) {
  std::vector<std::string> instances;
  for (const Alert* alert : engine.alerts().open_of(check)) {
    if (alert->source == Source::polled) instances.emplace_back(alert->instance());
  }
  return instances;
}

void call_all(std::vector<Task>& tasks) {
  for (const Task& task : std::exchange(tasks, {})) task();
}

void shift(CheckResult& result, Duration step) {
  for (Observation& observation : result.observations) {
    if (observation.at) *observation.at += step;
  }
}

}  // namespace

Scheduler::Scheduler(IoServices& io, Core& core, Hooks hooks, bool daemon)
    : io_(io), core_(core), hooks_(std::move(hooks)), daemon_(daemon) {}

Scheduler::~Scheduler() {
  for (const auto& [name, slot] : slots_) {
    if (slot->started) slot->settings.check->stop();
  }
}

void Scheduler::configure(const std::vector<CheckSettings>& checks) {
  auto old = std::exchange(slots_, {});
  std::vector<Slot*> fresh;
  for (const CheckSettings& settings : checks) {
    const auto kept = old.find(settings.name);
    if (kept != old.end() && kept->second->settings.fingerprint == settings.fingerprint) {
      Slot& slot = *slots_.insert(old.extract(kept)).position->second;
      slot.due += settings.every - std::exchange(slot.settings.every, settings.every);
      slot.settings.timeout = settings.timeout;
      arm(slot);
    } else {
      Slot& slot = *(slots_[settings.name] = std::make_shared<Slot>());
      slot.settings = settings;
      fresh.push_back(&slot);
    }
  }
  for (const auto& [name, slot] : old) retire(*slot);
  if (!daemon_) return;
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    Slot& slot = *fresh[i];
    const Duration early =
        fresh.size() > many_checks ? slot.settings.every * static_cast<int>(i) / std::ssize(fresh) : 0ms;
    slot.due = steady_time() + slot.settings.every - early;
    arm(slot);
    begin(slot);
  }
}

void Scheduler::retire(Slot& slot) {
  if (slot.started) slot.settings.check->stop();
  if (slot.started) store_checkpoint(slot);
  running_ -= slot.running && !slot.stuck ? 1 : 0;
  call_all(slot.on_this_run);
  call_all(slot.on_next_run);
}

Check& Scheduler::started(Slot& slot) {
  if (!std::exchange(slot.started, true)) {
    const auto wake = [this, weak = slot.weak_from_this()] {
      if (const auto alive = weak.lock(); alive && daemon_) run(alive->settings.name);
    };
    slot.settings.check->start({io_, core_.checkpoint(checkpoint_name(slot.settings.name)), daemon_, wake});
  }
  return *slot.settings.check;
}

void Scheduler::arm(Slot& slot) {
  slot.timer = io_.loop().after(slot.due - steady_time(), [this, &slot] {
    // After a stall, one run makes up for all that were missed.
    const auto missed = std::max(0ms, steady_time() - slot.due) / slot.settings.every;
    slot.due += slot.settings.every * (missed + 1);
    slot.skipped += missed + (slot.running ? 1 : 0);
    arm(slot);
    if (slot.stuck) give_up_on(slot);
    if (!slot.running) begin(slot);
  });
}

void Scheduler::run(const std::string& name, Task done) {
  const auto found = slots_.find(name);
  if (found == slots_.end() || found->second->stuck) return done ? done() : void();
  Slot& slot = *found->second;
  if (done) slot.on_next_run.push_back(std::move(done));
  slot.again = true;
  if (!slot.running) begin(slot);
}

void Scheduler::run_all(Task done) {
  const auto left = std::make_shared<std::size_t>(slots_.size() + 1);
  const Task one_done = [left, done = std::move(done)] {
    if (--*left == 0) done();
  };
  for (const auto& [name, slot] : slots_) run(name, one_done);
  one_done();
}

void Scheduler::ping(const std::string& name, const Ping& ping, Task done) {
  started(*slots_.at(name)).ping(ping, hooks_.now());
  run(name, std::move(done));
}

void Scheduler::forget(const std::string& name, const std::set<std::string>& instances, Task done) {
  const auto found = slots_.find(name);
  if (found == slots_.end()) return done();
  Slot& slot = *found->second;
  bool changed = false;
  for (const auto& instance : instances) changed |= started(slot).forget(instance);
  if (!changed) return done();
  std::erase_if(slot.gathered.observations,
                [&](const auto& one) { return instances.contains(one.instance); });
  store_checkpoint(slot);
  run(name, std::move(done));
}

void Scheduler::store_checkpoint(Slot& slot) {
  const auto owner = checkpoint_name(slot.settings.name);
  if (auto checkpoint = slot.settings.check->checkpoint(core_.checkpoint(owner)))
    core_.set_checkpoint(owner, std::move(*checkpoint), true);
}

void Scheduler::clock_stepped(Duration step) {
  for (const auto& [name, slot] : slots_) {
    slot->stepped += step;
    slot->began_at += step;
    shift(slot->gathered, step);
    if (slot->started) slot->settings.check->clock_stepped(step);
  }
}

void Scheduler::begin(Slot& slot) {
  slot.running = true;
  ++running_;
  run_slice(slot);
}

// Posted, so that thousands of checks that start together take turns with everything else.
void Scheduler::run_slice(Slot& slot) {
  slot.overdue = io_.loop().after(0ms, [this, &slot] {
    slot.again = false;
    std::ranges::move(std::exchange(slot.on_next_run, {}), std::back_inserter(slot.on_this_run));
    const Run run{hooks_.now(), slot.settings.timeout, open_instances(core_.engine(), slot.settings.name)};
    if (!slot.gathered.more) slot.began = steady_time();
    expect_end(slot, steady_time());
    if (!slot.gathered.more) slot.began_at = run.now;
    slot.stepped = {};
    started(slot).run(io_, run, [this, weak = slot.weak_from_this()](CheckResult result) {
      if (const auto alive = weak.lock()) receive(*alive, std::move(result));
    });
  });
}

// The time that a run spent waiting for its turn, or for barkonce to run again, does not count against it.
// Nor is it stuck while the processor is busy, as with a long backlog on a slow machine.
void Scheduler::expect_end(Slot& slot, Duration from) {
  const Duration wait = from + slot.settings.timeout + stuck_after - steady_time();
  slot.overdue = io_.loop().after(wait, [this, &slot, from, wait, used = processor_time()] {
    hooks_.now();  // This notices a stall.
    const bool busy = processor_time() - used > wait / 10;
    const Duration delayed = busy ? steady_time() : std::max(last_stall_, io_.last_throttled());
    delayed > from && ++slot.extensions <= most_extensions ? expect_end(slot, delayed) : give_up_on(slot);
  });
}

void Scheduler::receive(Slot& slot, CheckResult result) {
  running_ += std::exchange(slot.stuck, false) ? 1 : 0;
  hooks_.now();  // This notices a stall, or a step of the clock, which the run knew nothing of.
  shift(result, slot.stepped);
  if (last_stall_ > slot.began && slot.settings.check->has_time_limit() && !all_ok(result) &&
      ++slot.extensions <= most_extensions) {
    slot.gathered.checkpoint = std::move(result.checkpoint);
    return run_slice(slot);
  }
  CheckResult& gathered = slot.gathered;
  gathered.urgent |= result.urgent;
  std::ranges::move(result.observations, std::back_inserter(gathered.observations));
  if (result.checkpoint) gathered.checkpoint = std::move(result.checkpoint);
  if (result.gap) gathered.gap = std::move(result.gap);
  gathered.blind = std::move(result.blind);
  gathered.more = result.more;
  slot.took = steady_time() - slot.began;
  if (!result.more || slot.took > gather_for || gathered.observations.size() > gather_most)
    submit(slot, std::exchange(gathered, {}));
  if (result.more) return run_slice(slot);

  ++slot.runs;
  slot.extensions = 0;
  slot.overdue.reset();
  slot.running = false;
  --running_;
  if (slot.again) begin(slot);
  call_all(slot.on_this_run);
}

void Scheduler::submit(Slot& slot, CheckResult result) {
  const CheckSettings& settings = slot.settings;
  if (std::exchange(slot.blind, result.blind.has_value()) != slot.blind) {
    slot.blind ? spdlog::warn("check {} cannot see: {}", settings.name, *result.blind)
               : spdlog::info("check {} sees again", settings.name);
  }
  if (result.observations.empty() && !result.more && !settings.check->has_instances()) {
    result.observations.push_back({.verdict = result.blind ? Verdict::unknown : Verdict::ok,
                                   .finding = {.summary = result.blind.value_or("")}});
  }
  const Time now = hooks_.now();
  core_.engine().observe(
      settings.name,
      {std::move(result.observations), std::move(result.blind), !result.more, std::min(slot.began_at, now)},
      now);
  if (result.gap) core_.report_gap(settings.name, *result.gap, now);
  if (result.checkpoint)
    core_.set_checkpoint(checkpoint_name(settings.name), std::move(*result.checkpoint),
                         result.urgent || settings.check->takes_pings());
  hooks_.changed();
}

// It may be blocked in the kernel, on a dead mount. Nothing can end that, but it must be reported.
void Scheduler::give_up_on(Slot& slot) {
  running_ -= std::exchange(slot.stuck, true) ? 0 : 1;
  submit(slot, {.blind = "it has not finished after " + human_duration(steady_time() - slot.began)});
  call_all(slot.on_this_run);
  call_all(slot.on_next_run);
}

const CheckStatus* Scheduler::find(const std::string& name) const {
  const auto found = slots_.find(name);
  return found == slots_.end() ? nullptr : found->second.get();
}

std::vector<const CheckStatus*> Scheduler::all() const {
  std::vector<const CheckStatus*> statuses;
  statuses.reserve(slots_.size());
  for (const auto& [name, slot] : slots_) statuses.push_back(slot.get());
  return statuses;
}

}  // namespace barkonce
