#include "barkonce/runtime/runtime.hpp"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include "barkonce/model/text.hpp"
#include "barkonce/runtime/courier.hpp"
#include "barkonce/system/shortage.hpp"
#include "chat_poller.hpp"
#include "deadman.hpp"
#include "own_findings.hpp"

namespace barkonce {
namespace {

constexpr int most_logged = 1000;
constexpr Duration log_period = 10s;
constexpr Duration clock_step = 2s;  // Anything less is drift.
constexpr Duration tick_interval = 500ms;
constexpr Duration longest_nap = 2 * tick_interval;  // Any longer, and barkonce was not running.
constexpr unsigned ticks_per_store_check = 10;
constexpr Duration house_round = 10s;
constexpr Duration last_call = 5s;
constexpr Duration takes_commands_for =
    20s;  // While it delivers. A stream of them must not keep a script waiting.

bool runs_checks(Runtime::Mode mode) { return mode == Runtime::Mode::daemon || mode == Runtime::Mode::once; }

// Reading every page is worth it at a daemon's start, and at each `once` while the file is small.
Database::Access access_for(Runtime::Mode mode, const std::string& path) {
  std::error_code absent;
  const bool small = std::filesystem::file_size(path, absent) < (16U << 20U);
  const bool verify = mode == Runtime::Mode::daemon || (mode == Runtime::Mode::once && small);
  return verify ? Database::Access::verify : Database::Access::write;
}

void log_event(const Event& event) {
  spdlog::info("{} {}{}: {}", name_of(event.type), event.alert,
               event.held ? fmt::format(" (held: {})", name_of(*event.held)) : "",
               event.note.empty() ? event.finding.summary : event.note);
}

// A storm must not flood the journal, nor wait for it.
std::function<void(const Event&)> event_logger() {
  return [began = Duration{}, count = 0](const Event& event) mutable {
    if (steady_time() - began > log_period) std::tie(began, count) = std::pair(steady_time(), 0);
    if (++count <= most_logged) log_event(event);
    if (count == most_logged + 1)
      spdlog::warn("over {} events in {}: see the rest with `barkonce history`", most_logged,
                   spoken(log_period));
  };
}

ReportScope scope_of(const std::string& key, const Rulebook& rules) {
  ReportScope scope{key};
  const auto add_parents = [&](const Policy& policy) {
    for (const auto& parent : policy.depends_on) scope.parents.emplace_back(check_of(parent));
  };
  add_parents(rules.pushed);
  for (const auto& [name, policy] : rules.checks) add_parents(policy);
  return scope;
}

}  // namespace

Runtime::Runtime(World& world, Settings settings, Mode mode, const std::string& only_report)
    : world_(world),
      settings_(std::move(settings)),
      mode_(mode),
      started_(wall_time()),
      clock_offset_(started_.time_since_epoch() - steady_time()) {
  Store store(settings_.database, access_for(mode, settings_.database));
  State state;
  const auto scope =
      only_report.empty() ? std::nullopt : std::optional(scope_of(only_report, settings_.rules));
  store.use([&](Database& database) { state = load_state(database, scope); });
  partial_ = state.alerts.left_out > 0;
  core_ = std::make_unique<Core>(
      settings_.rules, settings_.destinations, std::move(state),
      Core::Options{
          .runs_checks = runs_checks(mode), .hurried = mode != Mode::daemon, .on_event = event_logger()},
      wall_time());
  const auto clock = [this] { return now(); };
  const auto progress = [this] { changed(); };
  scheduler_ =
      std::make_unique<Scheduler>(world, *core_, Scheduler::Hooks{clock, progress}, mode == Mode::daemon);
  last_awake_ = steady_time();
  recorder_ = std::make_unique<Recorder>(
      world.loop(), *core_, std::move(store),
      Recorder::Hooks{clock, progress, std::bind_front(&Runtime::judge_store, this)});
  apply_settings();
  if (runs_checks(mode)) keep_house();
  tick();
}

Runtime::~Runtime() = default;

void Runtime::reload(Settings settings) {
  settings_ = std::move(settings);
  core_->configure(settings_.rules, settings_.destinations, now());
  apply_settings();
}

void Runtime::judge_store(const Store::Condition& condition) {
  const std::string key(own::store);
  const std::string& failure = condition.failure;
  const bool news = failure != std::exchange(store_error_, failure);
  if (news)
    failure.empty() ? spdlog::info("the store works again")
                    : spdlog::error("the store is failing: {}", failure);
  if (!condition.repair.empty()) {
    spdlog::error("{}", condition.repair);
    core_->raise_notice(key, repaired_store(condition.repair), now());
  }
  if (failure.empty()) return core_->judge_self(key, std::nullopt, now());
  // Judging it after every write would itself be a change to write.
  if (news || store_judged_ + 1min < now())
    core_->judge_self(key, failing_store(condition), store_judged_ = now());
}

void Runtime::apply_settings() {
  // A command that lacks some secrets cannot tell whether they are in order.
  if (!settings_.problems.empty()) {
    core_->judge_self(std::string(own::configuration), faulty_configuration(settings_, true), now());
  } else if (settings_.has_secrets) {
    core_->judge_self(std::string(own::configuration), std::nullopt, now());
  }
  scheduler_->configure(settings_.checks);
  changed();
  if (!runs_checks(mode_)) return;

  std::set<std::string> owners;
  for (const auto& check : settings_.checks) owners.insert(Scheduler::memory_of(check.name));
  for (const auto& destination : settings_.destinations) owners.insert(ChatPoller::memory_of(destination));
  if (settings_.problems.empty()) core_->forget_all_but(owners);
  if (mode_ != Mode::daemon) return;

  ChatPoller::configure(pollers_, *this);
  deadman_ = settings_.deadman ? keep_pinging_deadman(*this) : nullptr;
}

Time Runtime::now() {
  const Time wall = wall_time();
  const Duration offset = wall.time_since_epoch() - steady_time();
  const Duration step = offset - std::exchange(clock_offset_, offset);
  if (std::chrono::abs(step) > clock_step) {
    spdlog::warn("the clock jumped {} by {}", step > 0ms ? "forward" : "back",
                 spoken(std::chrono::abs(step)));
    core_->shift(step, wall);
    scheduler_->clock_stepped(step);
    wakes_at_.reset();
    changed();
  }
  notice_stall(wall);
  return wall;
}

// In a paused machine, or one that swaps, our own timers run out. That is nobody else's failure.
void Runtime::notice_stall(Time wall) {
  const Duration steady = steady_time();
  const Duration nap = steady - std::exchange(last_awake_, steady);
  if (nap <= longest_nap) return;
  spdlog::debug("barkonce did not run for {}", spoken(nap));
  scheduler_->stalled();
  core_->alerts().stalled(nap, wall);
}

void Runtime::tick() {
  now();
  if (mode_ == Mode::daemon && ++ticks_ % ticks_per_store_check == 0 && !leaving_) {
    recorder_->check_store();
    changed();
  }
  tick_ = world_.loop().after(tick_interval, [this] { tick(); });
}

void Runtime::changed() {
  if (!std::exchange(pump_posted_, true)) world_.loop().post([this] { pump(); });
}

void Runtime::when_stored(Recorder::Stored stored) {
  changed();
  recorder_->when_stored(std::move(stored));
}

// Does whatever has become due, and sleeps until the next thing is.
void Runtime::pump() {
  const Time time = now();
  pump_posted_ = false;
  // Storing the notice can meet the same shortage, and must not go round for ever.
  if (const auto shortage = take_shortage(); shortage && std::chrono::abs(time - shortage_told_) > 1min)
    core_->raise_notice(std::string(own::resources), lack_of_resources(*shortage), shortage_told_ = time);
  const bool ships = mode_ != Mode::clerk && !leaving_;
  core_->outbox().expect_more(!scheduler_->idle());
  auto work = core_->advance(time, ships);
  // Other commands may lack the secrets that a check needs.
  if (!runs_checks(mode_)) work.checks_to_run.clear();
  for (const auto& check : work.checks_to_run) scheduler_->run(check);
  for (Shipment& shipment : work.shipments) send(std::move(shipment));
  for (Action& action : work.actions) act(std::move(action));
  recorder_->write();

  if (const auto next = ships ? core_->next_advance(time) : std::nullopt;
      next && !(wakes_at_ && wakes_at_ <= next)) {
    wakes_at_ = next;
    wake_ = world_.loop().after(std::max(*next - time, 1ms), [this] {
      wakes_at_.reset();
      changed();
    });
  }
  if (finished_) try_to_finish();
}

// The page goes even if the store fails: a full disk is just when it is needed.
void Runtime::send(Shipment shipment) {
  recorder_->when_stored([this, shipment = std::move(shipment)](bool /*stored*/) mutable {
    const std::string channel = shipment.to.name;
    carry(world_, std::move(shipment), [this, channel](const SendResult& answer) {
      if (const Outcome& outcome = answer.outcome; outcome.result != Result::delivered) {
        spdlog::warn("channel {} failed ({}): {}", channel, name_of(outcome.result), outcome.error);
      } else {
        spdlog::debug("delivered to {}", channel);
      }
      core_->outbox().settle(channel, answer, now());
      changed();
    });
  });
}

void Runtime::act(Action action) {
  ++actions_;
  recorder_->when_stored([this, action = std::move(action)](bool /*stored*/) {
    world_.execute(action.command, [this, action](const Exit& exit) {
      --actions_;
      core_->alerts().acted(action, exit, now());
      changed();
    });
  });
}

void Runtime::keep_house() {
  const Duration retention = settings_.rules.retention;
  const Duration round = std::clamp<Duration>(retention / 10, 100ms, house_round);
  recorder_->write_memories();
  if (house_rounds_++ % 6 == 0) {
    core_->alerts().forget_old(now());
    recorder_->write_minor_changes();
    recorder_->prune(now() - retention);
  }
  changed();
  if (mode_ != Mode::daemon) return;
  malloc_trim(0);  // What a start or a storm has freed.
  house_ = world_.loop().after(round, [this] { keep_house(); });
}

std::string Runtime::trouble() {
  if (recorder_->failing()) return "the store is failing";
  if (!settings_.disabled.empty()) return settings_.disabled.front() + " has an error in the configuration";
  for (const auto* port : core_->outbox().ports()) {
    if (port->health.state(now()) != "ok")
      return fmt::format("channel {} is failing", port->destination.name);
  }
  for (const auto* record : scheduler_->records()) {
    if (record->blind) return fmt::format("check {} cannot see", record->settings.name);
  }
  return {};
}

void Runtime::finish(std::function<void(bool)> done) {
  finished_ = std::move(done);
  if (mode_ == Mode::daemon) {
    leaving_ = true;
    scheduler_->configure({});
    pollers_.clear();
    deadman_.reset();
    last_call_ = world_.loop().after(last_call, [this] {
      out_of_time_ = true;
      changed();
    });
  } else {
    last_call_ = world_.loop().after(takes_commands_for, [this] { closed_ = true; });
  }
  changed();
}

void Runtime::try_to_finish() {
  const Outbox& outbox = core_->outbox();
  const bool sending = leaving_ ? outbox.in_flight() : mode_ != Mode::clerk && outbox.busy(now());
  if (pump_posted_ || (!out_of_time_ && (sending || actions_ > 0 || !scheduler_->idle()))) return;
  if (!recorder_->stuck()) {
    recorder_->write_minor_changes();
    recorder_->write();
    if (!recorder_->idle()) return;
  }
  leaving_ = true;
  const Task end = [this, done = std::exchange(finished_, nullptr)] { done(recorder_->durable()); };
  mode_ == Mode::once ? ping_deadman(*this, end) : end();
}

}  // namespace barkonce
