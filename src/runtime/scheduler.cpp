#include "scheduler.hpp"

#include <spdlog/spdlog.h>

#include <ctime>

namespace barkonce {
namespace {

constexpr Duration stuck_after = 5s;  // Beyond its timeout.
// Within these limits a backlog is submitted as one result, so that a failure that ended in it shows as over.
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
  for (const auto& [name, entry] : entries_) {
    if (entry->started) entry->settings.check->stop();
  }
}

void Scheduler::configure(const std::vector<CheckSettings>& checks) {
  auto old = std::exchange(entries_, {});
  std::vector<Entry*> added;
  for (const CheckSettings& settings : checks) {
    const auto kept = old.find(settings.name);
    if (kept != old.end() && kept->second->settings.fingerprint == settings.fingerprint) {
      Entry& entry = *entries_.insert(old.extract(kept)).position->second;
      entry.due += settings.every - std::exchange(entry.settings.every, settings.every);
      entry.settings.timeout = settings.timeout;
      schedule_next(entry);
    } else {
      Entry& entry = *(entries_[settings.name] = std::make_shared<Entry>());
      entry.settings = settings;
      added.push_back(&entry);
    }
  }
  for (const auto& [name, entry] : old) remove(*entry);
  if (!daemon_) return;
  for (std::size_t i = 0; i < added.size(); ++i) {
    Entry& entry = *added[i];
    const Duration early =
        added.size() > many_checks ? entry.settings.every * static_cast<int>(i) / std::ssize(added) : 0ms;
    entry.due = steady_time() + entry.settings.every - early;
    schedule_next(entry);
    begin(entry);
  }
}

void Scheduler::remove(Entry& entry) {
  if (entry.started) {
    entry.settings.check->stop();
    store_checkpoint(entry);
  }
  running_ -= entry.running && !entry.stuck ? 1 : 0;
  call_all(entry.on_this_run);
  call_all(entry.on_next_run);
}

Check& Scheduler::start_once(Entry& entry) {
  if (!std::exchange(entry.started, true)) {
    const auto wake = [this, weak = entry.weak_from_this()] {
      if (const auto alive = weak.lock(); alive && daemon_) run(alive->settings.name);
    };
    entry.settings.check->start({io_, core_.checkpoint(checkpoint_name(entry.settings.name)), daemon_, wake});
  }
  return *entry.settings.check;
}

void Scheduler::schedule_next(Entry& entry) {
  entry.timer = io_.loop().after(entry.due - steady_time(), [this, &entry] {
    // After a stall, one run makes up for all that were missed.
    const auto missed = std::max(0ms, steady_time() - entry.due) / entry.settings.every;
    entry.due += entry.settings.every * (missed + 1);
    entry.skipped += missed + (entry.running ? 1 : 0);
    schedule_next(entry);
    if (entry.stuck) report_stuck(entry);
    if (!entry.running) begin(entry);
  });
}

void Scheduler::run(const std::string& name, Task done) {
  const auto found = entries_.find(name);
  if (found == entries_.end() || found->second->stuck) return done ? done() : void();
  Entry& entry = *found->second;
  if (done) entry.on_next_run.push_back(std::move(done));
  entry.rerun = true;
  if (!entry.running) begin(entry);
}

void Scheduler::run_all(Task done) {
  const auto left = std::make_shared<std::size_t>(entries_.size() + 1);
  const Task one_done = [left, done = std::move(done)] {
    if (--*left == 0) done();
  };
  for (const auto& [name, entry] : entries_) run(name, one_done);
  one_done();
}

void Scheduler::ping(const std::string& name, const Ping& ping, Task done) {
  start_once(*entries_.at(name)).ping(ping, hooks_.now());
  run(name, std::move(done));
}

void Scheduler::forget(const std::string& name, const std::set<std::string>& instances, Task done) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return done();
  Entry& entry = *found->second;
  bool changed = false;
  for (const auto& instance : instances) changed |= start_once(entry).forget(instance);
  if (!changed) return done();
  std::erase_if(entry.gathered.observations,
                [&](const auto& observation) { return instances.contains(observation.instance); });
  store_checkpoint(entry);
  run(name, std::move(done));
}

void Scheduler::store_checkpoint(Entry& entry) {
  const auto name = checkpoint_name(entry.settings.name);
  if (auto checkpoint = entry.settings.check->checkpoint(core_.checkpoint(name)))
    core_.set_checkpoint(name, std::move(*checkpoint), true);
}

void Scheduler::clock_stepped(Duration step) {
  for (const auto& [name, entry] : entries_) {
    entry->stepped += step;
    entry->began_at += step;
    shift(entry->gathered, step);
    if (entry->started) entry->settings.check->clock_stepped(step);
  }
}

void Scheduler::begin(Entry& entry) {
  entry.running = true;
  ++running_;
  run_slice(entry);
}

// Posted, so that thousands of checks that start together take turns with everything else.
void Scheduler::run_slice(Entry& entry) {
  entry.overdue = io_.loop().after(0ms, [this, &entry] {
    entry.rerun = false;
    std::ranges::move(std::exchange(entry.on_next_run, {}), std::back_inserter(entry.on_this_run));
    const Run run{hooks_.now(), entry.settings.timeout, open_instances(core_.engine(), entry.settings.name)};
    if (!entry.gathered.more) entry.began = steady_time();
    set_deadline(entry, steady_time());
    if (!entry.gathered.more) entry.began_at = run.now;
    entry.stepped = {};
    start_once(entry).run(io_, run, [this, weak = entry.weak_from_this()](CheckResult result) {
      if (const auto alive = weak.lock()) receive(*alive, std::move(result));
    });
  });
}

// The time that a run spent waiting for its turn, or for barkonce to run again, does not count against it.
// Nor is it stuck while the processor is busy, as with a long backlog on a slow machine.
void Scheduler::set_deadline(Entry& entry, Duration from) {
  const Duration wait = from + entry.settings.timeout + stuck_after - steady_time();
  entry.overdue = io_.loop().after(wait, [this, &entry, from, wait, used = processor_time()] {
    hooks_.now();  // Reading the clock detects a stall.
    const bool busy = processor_time() - used > wait / 10;
    const Duration delayed = busy ? steady_time() : std::max(last_stall_, io_.last_throttled());
    if (delayed > from && ++entry.extensions <= most_extensions) return set_deadline(entry, delayed);
    report_stuck(entry);
  });
}

void Scheduler::receive(Entry& entry, CheckResult result) {
  running_ += std::exchange(entry.stuck, false) ? 1 : 0;
  hooks_.now();  // Reading the clock detects a stall or a step that happened during the run.
  shift(result, entry.stepped);
  if (last_stall_ > entry.began && entry.settings.check->has_time_limit() && !all_ok(result) &&
      ++entry.extensions <= most_extensions) {
    entry.gathered.checkpoint = std::move(result.checkpoint);
    return run_slice(entry);
  }
  CheckResult& gathered = entry.gathered;
  gathered.urgent |= result.urgent;
  std::ranges::move(result.observations, std::back_inserter(gathered.observations));
  if (result.checkpoint) gathered.checkpoint = std::move(result.checkpoint);
  if (result.gap) gathered.gap = std::move(result.gap);
  gathered.blind = std::move(result.blind);
  gathered.more = result.more;
  entry.took = steady_time() - entry.began;
  if (!result.more || entry.took > gather_for || gathered.observations.size() > gather_most)
    submit(entry, std::exchange(gathered, {}));
  if (result.more) return run_slice(entry);

  ++entry.runs;
  entry.extensions = 0;
  entry.overdue.reset();
  entry.running = false;
  --running_;
  if (entry.rerun) begin(entry);
  call_all(entry.on_this_run);
}

void Scheduler::submit(Entry& entry, CheckResult result) {
  const CheckSettings& settings = entry.settings;
  if (std::exchange(entry.blind, result.blind.has_value()) != entry.blind) {
    entry.blind ? spdlog::warn("check {} cannot see: {}", settings.name, *result.blind)
                : spdlog::info("check {} sees again", settings.name);
  }
  if (result.observations.empty() && !result.more && !settings.check->has_instances()) {
    result.observations.push_back({.verdict = result.blind ? Verdict::unknown : Verdict::ok,
                                   .finding = {.summary = result.blind.value_or("")}});
  }
  const Time now = hooks_.now();
  core_.engine().observe(
      settings.name,
      {std::move(result.observations), std::move(result.blind), !result.more, std::min(entry.began_at, now)},
      now);
  if (result.gap) core_.report_gap(settings.name, *result.gap, now);
  if (result.checkpoint)
    core_.set_checkpoint(checkpoint_name(settings.name), std::move(*result.checkpoint),
                         result.urgent || settings.check->takes_pings());
  hooks_.changed();
}

// The run may be blocked in the kernel, on a dead mount. It cannot be cancelled, so it is only reported.
void Scheduler::report_stuck(Entry& entry) {
  running_ -= std::exchange(entry.stuck, true) ? 0 : 1;
  submit(entry, {.blind = "it has not finished after " + human_duration(steady_time() - entry.began)});
  call_all(entry.on_this_run);
  call_all(entry.on_next_run);
}

const CheckStatus* Scheduler::find(const std::string& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : found->second.get();
}

std::vector<const CheckStatus*> Scheduler::all() const {
  std::vector<const CheckStatus*> statuses;
  statuses.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) statuses.push_back(entry.get());
  return statuses;
}

}  // namespace barkonce
