#include "lifecycle.hpp"

#include <algorithm>
#include <csignal>

#include "barkonce/detect/packing.hpp"
#include "barkonce/model/secrets.hpp"

namespace barkonce::detect {
namespace {

constexpr std::size_t most_workers = 256;
constexpr int most_restarts_per_event = 1000;
// A stop request or a note has no bearing on an exit that comes later than this.
constexpr Duration slowest_stop = 3min;

// Returns the same text for app.log, app.log.1 and app.log-20270102.gz.
std::string family_of(std::string_view path) {
  std::string family;
  std::ranges::copy_if(without_compressed_suffix(path), std::back_inserter(family),
                       [](unsigned char c) { return std::isalpha(c); });
  return family;
}

// Only PM2, Swarm and the pools run several workers under one name.
std::string worker_of(const SupervisorEvent& event) {
  return event.supervisor->output == OutputStyle::by_id ? event.worker : event.id;
}

bool is_permanent(const Service& service) {
  const Crash* const crash = service.likeliest_crash();
  return crash != nullptr && crash->reason.kind == CauseClass::permanent;
}

void begin_run(Service& service, const SupervisorEvent& event) {
  service.start = {event.offset, event.at};
  if (service.end) service.previous_end = std::exchange(service.end, std::nullopt);
  if (service.noted_at + 2s < event.at) service.note.reset();
}

void on_stop(Service& service, const SupervisorEvent& event) {
  // systemd logs "Stopped" in the middle of its own restarts.
  const bool part_of_restart = event.supervisor->logs_stops && !service.restarts.empty() &&
                               !service.gave_up && service.pending_exits.empty() && !service.started &&
                               std::chrono::abs(event.at - service.restarts.back().at) <= 1s;
  if (part_of_restart) return;
  if (service.stop_requests.size() >= most_workers) service.stop_requests.clear();
  service.stop_requests[worker_of(event)] = event.at;
  service.pending_exits.erase(worker_of(event));
  service.end = {event.offset, event.at};
  service.gave_up = false;
}

// Sets the time at which a failing service recovers if it does not crash again.
void schedule_recovery(Service& service, const Supervisor& supervisor) {
  const auto& exits = service.pending_exits;
  const bool down = supervisor.logs_stops && !exits.empty() && exits.begin()->second.status != 0;
  auto& until = service.failure.until;
  if (service.gave_up || down) return until.reset();
  // If it was down, the time counts from the start or stop that ended that state.
  const Time from = until ? service.last_crash.value_or(service.last_seen) : service.last_seen;
  until = std::max(until.value_or(from), from + service.recovery_time);
}

}  // namespace

void Lifecycle::apply(Service& service, const SupervisorEvent& event) {
  advance(service, event.time_of(1));
  if (event.kind != EventKind::note) service.user = event.user;
  if (event.gives_cause) on_note(service, event);

  switch (event.kind) {
    case EventKind::started:
    case EventKind::launched:
      on_start(service, event);
      break;
    case EventKind::stopped:
      on_stop(service, event);
      break;
    case EventKind::exited:
    case EventKind::ended:
      on_exit(service, event);
      break;
    case EventKind::respawned:
      on_exit(service, event);
      on_restart(service, event);
      break;
    case EventKind::restart_due:
      on_restart(service, event);
      break;
    case EventKind::restarted:
      if (!service.restart_due) on_restart(service, event);
      break;
    case EventKind::gave_up:
    case EventKind::backing_off:
      on_give_up(service, event);
      break;
    case EventKind::kept_alive:
      service.kept_alive = true;
      break;
    default:
      break;
  }
  service.restart_due = event.kind == EventKind::restart_due;

  if (service.source.empty() || event.is_exit()) service.source = event.source;
  service.updated |= service.failure.failing || service.failure.last_reported.has_value();
  if (service.failure.failing) schedule_recovery(service, *event.supervisor);
}

void Lifecycle::apply_unnamed(const SupervisorEvent& event) {
  if (event.kind == EventKind::note) unnamed_note_ = event;
  if (event.kind != EventKind::booted) return;
  booted_[event.supervisor] = event.at;
  for (auto& [instance, service] : registry_.all()) {
    if (service.supervisor == event.supervisor->name) service.pending_exits.clear();
  }
}

// The first note with a known cause is kept, because later ones report its effects.
void Lifecycle::on_note(Service& service, const SupervisorEvent& event) const {
  if (service.note && service.note->has_class() && event.at < service.noted_at + slowest_stop) return;
  service.note = Reason(cause_finder_.causes.explain(event.text));
  service.noted_at = event.at;
}

void Lifecycle::on_exit(Service& service, const SupervisorEvent& event) {
  const Supervisor& supervisor = *event.supervisor;
  const auto worker = worker_of(event);
  const auto request = service.stop_requests.find(worker);
  if (request != service.stop_requests.end() && event.kind != EventKind::respawned) {
    if (event.at <= request->second + slowest_stop) return;
    service.stop_requests.erase(request);
  }
  if (const auto pending = service.pending_exits.find(worker); pending != service.pending_exits.end()) {
    const Crash& last = pending->second;
    const bool may_repeat = event.kind == EventKind::ended || supervisor.output == OutputStyle::by_worker;
    if (may_repeat && event.at <= last.at + slowest_stop) return;
    // A second crash implies a restart in between, which a terse log may leave out.
    const bool unlogged = supervisor.output == OutputStyle::shared && last.status != 0 &&
                          event.source == service.source && event.at <= last.at + settings_.window &&
                          event.kind == EventKind::exited;
    if (service.kept_alive || unlogged) on_restart(service, event);
  }
  if (service.pending_exits.size() >= most_workers) service.pending_exits.clear();
  Crash& crash = service.pending_exits[worker] = {event.at, event.status, event.by_signal};
  service.end = {event.offset, event.at};
  if (service.noted_at + slowest_stop < event.at) service.note.reset();
  // The units of timers exit successfully all day, and searching for a cause is costly.
  if (event.status == 0 && supervisor.logs_stops && service.restarts.empty()) return;
  crash.exit_line = sanitized(event.text);
  service.last_crash = event.at;
  if (event.kind == EventKind::respawned) return;
  cause_finder_.find_cause(crash, service, event);
  if (event.status && std::ranges::count(settings_.fatal_exits, *event.status) > 0)
    on_give_up(service, event);
}

// Whether the supervisor made this start by itself, in response to this exit.
bool Lifecycle::is_restart(const SupervisorEvent& start, const Crash& exit) const {
  const Supervisor& supervisor = *start.supervisor;
  const auto booted = booted_.find(&supervisor);
  if (booted != booted_.end() && std::chrono::abs(start.at - booted->second) < supervisor.ramp_up)
    return false;
  const auto limit = exit.status == 0 ? supervisor.after_success : supervisor.after_failure;
  return start.kind == EventKind::started && limit > 0s && start.at - exit.at <= limit;
}

void Lifecycle::on_start(Service& service, const SupervisorEvent& event) {
  const Supervisor& supervisor = *event.supervisor;
  auto& exits = service.pending_exits;
  // In a pool, the new worker has another id than the one that it replaces.
  const auto exit =
      supervisor.output == OutputStyle::by_worker ? exits.begin() : exits.find(worker_of(event));
  if (exit == exits.end()) {
    // `restart_pattern` finds only starts, so each one after the first is a restart.
    if (&supervisor == &unseen_supervisor() && service.last_start) on_restart(service, event);
  } else if (is_restart(event, exit->second)) {
    on_restart(service, event);
  } else {
    exits.erase(exit);
  }
  service.stop_requests.erase(worker_of(event));
  service.gave_up = false;
  service.started = true;
  service.last_start = event.at;
  // systemd logs up to three lines for one run: the restart, "Starting" and "Started".
  const bool same_run =
      supervisor.logs_stops && service.start && !service.end && event.at <= service.start->at + 5min;
  if (!same_run) begin_run(service, event);
}

void Lifecycle::on_restart(Service& service, const SupervisorEvent& event) {
  const std::hash<std::string> hash;
  Restart restart{event.at, hash(family_of(event.source)), hash(event.text)};
  if (service.has_counted(restart)) {
    service.pending_exits.erase(worker_of(event));
    return;
  }
  const bool was_permanent = is_permanent(service);
  record_crash(service, event);
  begin_run(service, event);
  if (event.kind != EventKind::respawned) service.stop_requests.erase(worker_of(event));
  service.last_start = event.at;
  service.gave_up = service.started = false;
  // One event stands for several restarts when Docker has counted them but discarded their events.
  const int first = std::max(1, event.times - most_restarts_per_event);
  for (int nth = first; nth <= event.times; ++nth) {
    restart.at = event.time_of(nth);
    if (service.count_restart(restart, settings_))
      fail(service, restart.at, event, was_permanent || nth > first);
  }
  service.count += first - 1;
}

void Lifecycle::on_give_up(Service& service, const SupervisorEvent& event) {
  const bool was_permanent = is_permanent(service);
  const auto& exits = service.pending_exits;
  if (event.kind == EventKind::backing_off) {
    service.backing_off = true;
    if (!exits.empty()) on_restart(service, event);
  } else {
    if (service.gave_up) return;
    // Requested restarts and timers can use up systemd's start limit too, and that is not a crash loop.
    const bool restarted =
        !service.restarts.empty() && service.restarts.back().at + settings_.window >= event.at;
    const auto status = exits.empty() ? std::nullopt : exits.begin()->second.status;
    const bool clean_exit = status == 0 || status == 128 + SIGTERM || !service.stop_requests.empty();
    if (event.supervisor->logs_stops && !restarted && clean_exit) return;
    service.gave_up = true;
  }
  record_crash(service, event);
  service.count_give_up(event.at, settings_);
  fail(service, event.at, event, was_permanent);
}

// Moves the pending exit that this restart or give-up follows to the service's crashes. If the exit was not
// logged, the event stands in for it.
void Lifecycle::record_crash(Service& service, const SupervisorEvent& event) {
  auto& exits = service.pending_exits;
  auto pending = exits.find(worker_of(event));
  if (pending == exits.end() && event.id.empty()) pending = exits.begin();
  const bool exited = pending != exits.end();
  SupervisorEvent with_id = event;
  if (exited && !pending->first.empty() && event.worker.empty()) with_id.id = pending->first;
  Crash crash = exited ? std::move(exits.extract(pending).mapped()) : Crash{event.at, event.status};
  // A note without a name belongs to this crash if they coincide. From 200 up, statuses are systemd's own.
  if (unnamed_note_ && unnamed_note_->supervisor == event.supervisor &&
      std::chrono::abs(unnamed_note_->at - crash.at) <= 1s && (!exited || crash.status >= 200)) {
    on_note(service, *unnamed_note_);
  }
  const bool gives_up = event.kind == EventKind::gave_up || event.kind == EventKind::backing_off;
  if (!exited && gives_up && !service.note && !service.crashes.empty()) return;
  if (!exited || service.note || (service.end && cause_finder_.history.holds(service.end->offset)))
    cause_finder_.find_cause(crash, service, with_id);
  if (crash.exit_line.empty()) crash.exit_line = sanitized(event.text);
  if (!service.end) service.end = {event.offset, event.at};
  service.note.reset();
  service.last_crash = event.at;
  service.add_crash(std::move(crash));
}

// A loop that continues is reported again only if it is still unreported or its cause has become permanent.
void Lifecycle::fail(Service& service, Time at, const SupervisorEvent& event, bool was_permanent) {
  service.has_failed = true;
  if (service.source.empty()) service.source = event.source;
  if (!service.failure.failing) return service.failure.begin(at, event.backlog, emitter(service));
  const bool changed = service.failure.unreported || (is_permanent(service) && !was_permanent);
  if (changed && !event.backlog) report(service, at);
}

bool Lifecycle::advance(Service& service, Time at) {
  if (!service.failure.over_by(at - 1ms)) return false;
  service.failure.end(*service.failure.until, emitter(service));
  service.forget_loop();
  return true;
}

void Lifecycle::shift(Duration step) {
  if (unnamed_note_) unnamed_note_->at += step;
  for (auto& [supervisor, at] : booted_) at += step;
}

FailureInterval::Emit Lifecycle::emitter(const Service& service) {
  return [this, &service](Verdict verdict, Time at) {
    auto finding = verdict == Verdict::failing ? service.finding()
                                               : Finding{.summary = service.name + " is not crash-looping"};
    observations_.push_back({.instance = service.instance,
                             .verdict = verdict,
                             .finding = std::move(finding),
                             .at = at,
                             .runs = service.runs()});
  };
}

}  // namespace barkonce::detect
