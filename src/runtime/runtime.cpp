#include "runtime.hpp"

#include <spdlog/spdlog.h>

#include "barkonce/runtime/sender.hpp"
#include "barkonce/system/shortage.hpp"
#include "chat_poller.hpp"
#include "command_handler.hpp"
#include "own_findings.hpp"

namespace barkonce {
namespace {

constexpr int most_logged = 1000;
constexpr Duration log_period = 10s;
constexpr Duration stop_timeout = 5s;
// A drain accepts commands only this long, so that a stream of them cannot keep a script waiting.
constexpr Duration drain_command_window = 20s;

// The whole database is verified at a daemon's start, and at each `once` while the file is small.
Database::Access access_for(const Runtime::Role& role, const std::string& path) {
  std::error_code absent;
  const bool small = std::filesystem::file_size(path, absent) < (16U << 20U);
  return role.stays || (role.runs_checks && small) ? Database::Access::verify : Database::Access::write;
}

void handle_or_refuse(Runtime& runtime, const auto& command, const control::Respond& respond) {
  runtime.changed();
  try {
    control::handle(runtime, command, respond);
  } catch (const std::exception& refusal) {
    respond({.error = refusal.what()});
  }
}

void log_event(const Event& event) {
  spdlog::info("{} {}{}: {}", name_of(event.type), event.alert,
               event.suppressed_by ? fmt::format(" (held: {})", name_of(*event.suppressed_by)) : "",
               event.note.empty() ? event.finding->summary : event.note);
}

// Logging is rate-limited, so that a storm of events neither floods the journal nor waits for it.
std::function<void(const Event&)> event_logger() {
  return [began = Duration{}, count = 0](const Event& event) mutable {
    if (steady_time() - began > log_period) std::tie(began, count) = std::pair(steady_time(), 0);
    if (++count <= most_logged) log_event(event);
    if (count == most_logged + 1)
      spdlog::warn("over {} events in {}: see the rest with `barkonce history`", most_logged,
                   human_duration(log_period));
  };
}

ReportScope scope_of(const std::string& key, const RuleSet& rules) {
  ReportScope scope{key};
  const auto add_parents = [&](const Policy& policy) {
    for (const auto& parent : policy.depends_on) scope.parents.emplace_back(check_of(parent));
  };
  add_parents(rules.pushed);
  for (const auto& [name, policy] : rules.checks) add_parents(policy);
  return scope;
}

}  // namespace

Runtime::Runtime(IoServices& io, Settings settings, Role role)
    : io_(io), settings_(std::move(settings)), role_(std::move(role)) {
  Store store(settings_.database, access_for(role_, settings_.database));
  State state;
  const auto scope =
      role_.only_report.empty() ? std::nullopt : std::optional(scope_of(role_.only_report, settings_.rules));
  store.use([&](Database& database) { state = load_state(database, scope); });
  partial_ = state.engine.alerts.not_loaded > 0;
  const Core::Options options{
      .runs_checks = role_.runs_checks, .one_shot = !role_.stays, .on_event = event_logger()};
  core_ =
      std::make_unique<Core>(settings_.rules, settings_.destinations, std::move(state), options, wall_time());

  const auto read_clock = [this] { return now(); };
  const auto progress = [this] { changed(); };
  clock_.emplace(io.loop(), Clock::Hooks{std::bind_front(&Runtime::clock_stepped, this),
                                         std::bind_front(&Runtime::stalled, this)});
  scheduler_.emplace(io, *core_, Scheduler::Hooks{read_clock, progress}, role_.stays);
  recorder_.emplace(io.loop(), *core_, std::move(store),
                    Recorder::Hooks{read_clock, progress, std::bind_front(&Runtime::store_used, this)});
  apply_settings();
}

void Runtime::reload(Settings settings) {
  settings_ = std::move(settings);
  core_->configure(settings_.rules, settings_.destinations, now());
  apply_settings();
}

void Runtime::apply_settings() {
  // A process that lacks some secrets cannot know that the configuration is valid.
  if (!settings_.problems.empty()) {
    core_->set_own_alert(std::string(own::configuration), faulty_configuration(settings_, true), now());
  } else if (settings_.has_secrets) {
    core_->set_own_alert(std::string(own::configuration), std::nullopt, now());
  }
  scheduler_->configure(settings_.checks);
  changed();
  if (!role_.runs_checks || !settings_.problems.empty()) return;

  std::set<std::string> names;
  for (const auto& check : settings_.checks) names.insert(Scheduler::checkpoint_name(check.name));
  for (const auto& destination : settings_.destinations)
    names.insert(ChatPoller::checkpoint_name(destination));
  core_->keep_only_checkpoints(names);
}

void Runtime::clean_up() {
  core_->engine().forget_old(now());
  recorder_->write_minor_changes();
  recorder_->prune(now() - settings_.rules.retention);
  changed();
}

void Runtime::execute(const control::Remote& command, control::Respond respond) {
  handle_or_refuse(*this, command, respond);
}

void Runtime::execute(const control::Local& command, control::Respond respond) {
  handle_or_refuse(*this, command, respond);
}

void Runtime::clock_stepped(Duration step, Time now) {
  core_->shift(step, now);
  scheduler_->clock_stepped(step);
  wakes_at_.reset();
  changed();
}

// A timeout that expired while barkonce itself was stalled must not count as a failure.
void Runtime::stalled(Duration length, Time now) {
  scheduler_->stalled();
  core_->engine().stalled(length, now);
}

void Runtime::store_used(const Store::Condition& condition) {
  const std::string key(own::store);
  const std::string& failure = condition.failure;
  const bool is_new = failure != std::exchange(store_error_, failure);
  if (is_new)
    failure.empty() ? spdlog::info("the store works again")
                    : spdlog::error("the store is failing: {}", failure);
  if (!condition.repair.empty()) {
    spdlog::error("{}", condition.repair);
    core_->raise_own_alert(key, repaired_store(condition.repair), now());
  }
  if (failure.empty()) return core_->set_own_alert(key, std::nullopt, now());
  // Setting the alert after every write would itself be a change to write.
  if (is_new || store_alert_set_ + 1min < now())
    core_->set_own_alert(key, failing_store(condition), store_alert_set_ = now());
}

void Runtime::changed() {
  if (!std::exchange(work_posted_, true)) loop().post([this] { do_due_work(); });
}

void Runtime::when_stored(Recorder::Stored stored) {
  changed();
  recorder_->when_stored(std::move(stored));
}

void Runtime::do_due_work() {
  const Time time = now();
  work_posted_ = false;
  // Storing this alert can meet the same shortage, which must not loop.
  if (const auto shortage = take_shortage();
      shortage && std::chrono::abs(time - shortage_alert_raised_) > 1min)
    core_->raise_own_alert(std::string(own::resources), lack_of_resources(*shortage),
                           shortage_alert_raised_ = time);
  core_->outbox().dispatcher().expect_more(!scheduler_->idle());
  auto work = core_->advance(time, role_.sends);
  // A process that is not there to run checks may lack the secrets that they need.
  if (!role_.runs_checks) work.checks_to_run.clear();
  for (const auto& check : work.checks_to_run) scheduler_->run(check);
  for (OutgoingMessage& message : work.messages) send(std::move(message));
  for (Action& action : work.actions) run_action(std::move(action));
  recorder_->write();

  if (const auto next = role_.sends ? core_->next_advance(time) : std::nullopt;
      next && !(wakes_at_ && wakes_at_ <= next)) {
    wakes_at_ = next;
    wake_ = loop().after(std::max(*next - time, 1ms), [this] {
      wakes_at_.reset();
      changed();
    });
  }
  if (finished_) try_to_finish();
}

// The message is sent even if the store fails, since a full disk is just when it is needed.
void Runtime::send(OutgoingMessage message) {
  recorder_->when_stored([this, message = std::move(message)](bool /*stored*/) mutable {
    const std::string channel = message.to.name;
    send_message(io_, std::move(message), [this, channel](const SendResult& result) {
      if (const Outcome& outcome = result.outcome; outcome.result != Result::delivered) {
        spdlog::warn("channel {} failed ({}): {}", channel, name_of(outcome.result), outcome.error);
      } else {
        spdlog::debug("delivered to {}", channel);
      }
      core_->outbox().dispatcher().sent(channel, result, now());
      changed();
    });
  });
}

void Runtime::run_action(Action action) {
  ++running_actions_;
  recorder_->when_stored([this, action = std::move(action)](bool /*stored*/) {
    io_.execute(action.command, [this, action](const Exit& exit) {
      --running_actions_;
      core_->engine().action_finished(action, exit, now());
      changed();
    });
  });
}

std::string Runtime::trouble() {
  if (store_failing()) return "the store is failing";
  if (!settings_.disabled.empty()) return settings_.disabled.front() + " has an error in the configuration";
  for (const ChannelState* channel : outbox().channels().all()) {
    if (channel->health.state(now()) != "ok") return fmt::format("channel {} is failing", channel->name());
  }
  for (const CheckStatus* check : checks()) {
    if (check->blind) return fmt::format("check {} cannot see", check->settings.name);
  }
  return {};
}

void Runtime::drain(std::function<void(bool)> done) {
  finished_ = std::move(done);
  deadline_ = loop().after(drain_command_window, [this] { stopping_ = true; });
  changed();
}

void Runtime::stop(std::function<void(bool)> done) {
  finished_ = std::move(done);
  stopping_ = true;
  role_.sends = false;
  scheduler_->configure({});
  deadline_ = loop().after(stop_timeout, [this] {
    out_of_time_ = true;
    changed();
  });
  changed();
}

void Runtime::try_to_finish() {
  const Dispatcher& dispatcher = outbox().dispatcher();
  const bool sending = role_.sends ? dispatcher.busy(now()) : dispatcher.in_flight();
  if (work_posted_ || (!out_of_time_ && (sending || running_actions_ > 0 || !scheduler_->idle()))) return;
  if (!recorder_->stuck()) {
    recorder_->write_minor_changes();
    recorder_->write();
    if (!recorder_->idle()) return;
  }
  stopping_ = true;
  std::exchange(finished_, nullptr)(recorder_->durable());
  role_.sends = false;
}

}  // namespace barkonce
