#include "lifecycle.hpp"

#include <algorithm>
#include <csignal>

#include "barkonce/detect/packing.hpp"
#include "barkonce/model/secrets.hpp"

namespace barkonce::detect {
namespace {

constexpr std::size_t most_workers = 256;
constexpr int most_recounted = 1000;
// An exit any later after a request to stop, or a remark, is unrelated.
constexpr Duration slowest_stop = 3min;

// The same for app.log, app.log.1 and app.log-20270102.gz.
std::string family_of(std::string_view path) {
  std::string family;
  std::ranges::copy_if(without_packing(path), std::back_inserter(family),
                       [](unsigned char c) { return std::isalpha(c); });
  return family;
}

// Only PM2, Swarm and the pools run several workers under one name.
std::string worker_of(const Notice& notice) {
  return notice.supervisor->output == Output::by_id ? notice.worker : notice.id;
}

bool is_permanent(const Service& service) {
  const Crash* const crash = service.likeliest_crash();
  return crash != nullptr && crash->reason.kind == CauseClass::permanent;
}

void begin_run(Service& service, const Notice& notice) {
  service.start = {notice.place, notice.at};
  if (service.end) service.end_before = std::exchange(service.end, std::nullopt);
  if (service.remarked_at + 2s < notice.at) service.remark.reset();
}

void stop(Service& service, const Notice& notice) {
  // systemd says "Stopped" in the middle of its own restarts.
  const bool own_doing = notice.supervisor->logs_stops && !service.restarts.empty() && !service.gave_up &&
                         service.exited.empty() && !service.started &&
                         std::chrono::abs(notice.at - service.restarts.back().at) <= 1s;
  if (own_doing) return;
  if (service.asked.size() >= most_workers) service.asked.clear();
  service.asked[worker_of(notice)] = notice.at;
  service.exited.erase(worker_of(notice));
  service.end = {notice.place, notice.at};
  service.gave_up = false;
}

void prolong(Service& service, const Supervisor& supervisor) {
  const bool down =
      supervisor.logs_stops && !service.exited.empty() && service.exited.begin()->second.status != 0;
  auto& until = service.stretch.until;
  if (service.gave_up || down) return until.reset();
  // After it was down, its calm counts from the start or stop that ended that.
  const Time from = until ? service.last_crash.value_or(service.last_heard) : service.last_heard;
  until = std::max(until.value_or(from), from + service.calm);
}

}  // namespace

void Lifecycle::apply(Member& member, const Notice& notice) {
  Service& service = member.second;
  const Act act = notice.act;
  advance(member, notice.time_of(1));
  if (act != Act::remark) service.user = notice.user;
  if (notice.telling) remark(service, notice);

  if (notice.ends()) exit(member, notice);
  if (act == Act::started || act == Act::launched) start(member, notice);
  if (act == Act::stopped) stop(service, notice);
  if (act == Act::respawned || act == Act::due || (act == Act::restarted && !service.due))
    restart(member, notice);
  if (act == Act::gave_up || act == Act::backing_off) give_up(member, notice);
  service.kept_alive |= act == Act::kept_alive;
  service.due = act == Act::due;

  if (service.source.empty() || notice.ends()) service.source = notice.source;
  service.heard |= service.stretch.failing || service.stretch.said.has_value();
  if (service.stretch.failing) prolong(service, *notice.supervisor);
}

void Lifecycle::apply_unnamed(const Notice& notice) {
  if (notice.act == Act::remark) unnamed_remark_ = notice;
  if (notice.act != Act::booted) return;
  booted_[notice.supervisor] = notice.at;
  for (auto& [instance, service] : roster_.all()) {
    if (service.supervisor == notice.supervisor->name) service.exited.clear();
  }
}

// The first line that gives a cause stands: those after it tell of its effects.
void Lifecycle::remark(Service& service, const Notice& notice) const {
  if (service.remark && service.remark->classed() && notice.at < service.remarked_at + slowest_stop) return;
  service.remark = Reason(settings_.causes.explain(notice.text));
  service.remarked_at = notice.at;
}

void Lifecycle::exit(Member& member, const Notice& notice) {
  Service& service = member.second;
  const Supervisor& supervisor = *notice.supervisor;
  const auto worker = worker_of(notice);
  if (const auto asked = service.asked.find(worker);
      asked != service.asked.end() && notice.act != Act::respawned) {
    if (notice.at <= asked->second + slowest_stop) return;
    service.asked.erase(asked);
  }
  if (const auto known = service.exited.find(worker); known != service.exited.end()) {
    const Crash& last = known->second;
    if ((notice.act == Act::ended || supervisor.output == Output::by_worker) &&
        notice.at <= last.at + slowest_stop)
      return;
    // It cannot have crashed again without a restart, though a terse log may leave that out.
    const bool unlogged = supervisor.output == Output::shared && last.status != 0 &&
                          notice.source == service.source && notice.at <= last.at + settings_.window &&
                          notice.act == Act::exited;
    if (service.kept_alive || unlogged) restart(member, notice);
  }
  if (service.exited.size() >= most_workers) service.exited.clear();
  Crash& crash = service.exited[worker] = {notice.at, notice.status, notice.by_signal};
  service.end = {notice.place, notice.at};
  if (service.remarked_at + slowest_stop < notice.at) service.remark.reset();
  // Timers end well all day, and need no inquest.
  if (notice.status == 0 && supervisor.logs_stops && service.restarts.empty()) return;
  crash.exit_line = quotable(notice.text);
  service.last_crash = notice.at;
  if (notice.act == Act::respawned) return;
  inquest_.examine(crash, service, notice);
  if (notice.status && std::ranges::count(settings_.fatal_exits, *notice.status) > 0) give_up(member, notice);
}

void Lifecycle::start(Member& member, const Notice& notice) {
  Service& service = member.second;
  const Supervisor& supervisor = *notice.supervisor;
  const auto worker = worker_of(notice);
  const auto crash =
      supervisor.output == Output::by_worker ? service.exited.begin() : service.exited.find(worker);
  bool unasked = &supervisor == &unseen_supervisor() && service.last_start;
  if (crash != service.exited.end()) {
    const auto patience = crash->second.status == 0 ? supervisor.after_success : supervisor.after_failure;
    const auto booted = booted_.find(&supervisor);
    unasked = notice.act == Act::started && patience > 0s && notice.at - crash->second.at <= patience &&
              (booted == booted_.end() || std::chrono::abs(notice.at - booted->second) >= supervisor.ramp_up);
    if (!unasked) service.exited.erase(crash);
  }
  if (unasked) restart(member, notice);
  service.asked.erase(worker);
  service.gave_up = false;
  service.started = true;
  service.last_start = notice.at;
  // systemd logs its restart, and then that it is starting and has started.
  if (!service.start || service.end || service.start->at + 5min < notice.at || !supervisor.logs_stops)
    begin_run(service, notice);
}

// Files the exit that this restart or surrender follows.
void Lifecycle::close_run(Service& service, const Notice& notice) {
  auto known = service.exited.find(worker_of(notice));
  if (known == service.exited.end() && notice.id.empty()) known = service.exited.begin();
  const bool exited = known != service.exited.end();
  Notice last = notice;
  if (exited && !known->first.empty() && notice.worker.empty()) last.id = known->first;
  Crash crash = exited ? std::move(service.exited.extract(known).mapped()) : Crash{notice.at, notice.status};
  if (const auto& unnamed = unnamed_remark_; unnamed && unnamed->supervisor == notice.supervisor) {
    const bool ours = std::chrono::abs(unnamed->at - crash.at) <= 1s && (!exited || crash.status >= 200);
    if (ours) remark(service, *unnamed);
  }
  const bool surrenders = notice.act == Act::gave_up || notice.act == Act::backing_off;
  if (!exited && surrenders && !service.remark && !service.crashes.empty()) return;
  if (!exited || service.remark || (service.end && inquest_.evidence.holds(service.end->place)))
    inquest_.examine(crash, service, last);
  if (crash.exit_line.empty()) crash.exit_line = quotable(notice.text);
  if (!service.end) service.end = {notice.place, notice.at};
  service.remark.reset();
  service.last_crash = notice.at;
  service.add_crash(std::move(crash));
}

void Lifecycle::restart(Member& member, const Notice& notice) {
  Service& service = member.second;
  const std::hash<std::string> hash;
  Restart restart{notice.at, hash(family_of(notice.source)), hash(notice.text)};
  if (service.has_counted(restart)) return void(service.exited.erase(worker_of(notice)));
  const bool was_permanent = is_permanent(service);
  close_run(service, notice);
  begin_run(service, notice);
  if (notice.act != Act::respawned) service.asked.erase(worker_of(notice));
  service.last_start = notice.at;
  service.gave_up = service.started = false;
  // Docker counts the restarts whose events it has forgotten.
  const int first = std::max(1, notice.times - most_recounted);
  Notice one = notice;
  for (int nth = first; nth <= notice.times; ++nth) {
    one.at = restart.at = notice.time_of(nth);
    if (service.count_restart(restart, settings_)) fail(member, one, was_permanent || nth > first);
  }
  service.count += first - 1;
}

void Lifecycle::shift(Duration step) {
  if (unnamed_remark_) unnamed_remark_->at += step;
  for (auto& [supervisor, at] : booted_) at += step;
}

void Lifecycle::give_up(Member& member, const Notice& notice) {
  Service& service = member.second;
  const bool was_permanent = is_permanent(service);
  if (notice.act == Act::backing_off) {
    service.backing_off = true;
    if (!service.exited.empty()) restart(member, notice);
  } else {
    // Requested restarts and timers can use up systemd's start limit too.
    const bool restarted =
        !service.restarts.empty() && service.restarts.back().at + settings_.window >= notice.at;
    const auto status = service.exited.empty() ? std::nullopt : service.exited.begin()->second.status;
    const bool ended_well = status == 0 || status == 128 + SIGTERM;
    if (service.gave_up ||
        (notice.supervisor->logs_stops && !restarted && (ended_well || !service.asked.empty())))
      return;
    service.gave_up = true;
  }
  close_run(service, notice);
  service.count_surrender(notice.at, settings_);
  fail(member, notice, was_permanent);
}

void Lifecycle::fail(Member& member, const Notice& notice, bool was_permanent) {
  Service& service = member.second;
  service.has_failed = true;
  if (service.source.empty()) service.source = notice.source;
  if (!service.stretch.failing) return service.stretch.begin(notice.at, notice.backlog, sayer(member));
  const bool news = service.stretch.unsaid || (is_permanent(service) && !was_permanent);
  if (news && !notice.backlog) repeat(member, notice.at);
}

bool Lifecycle::advance(Member& member, Time at) {
  Stretch& stretch = member.second.stretch;
  if (!stretch.over_by(at - 1ms)) return false;
  stretch.end(*stretch.until, sayer(member));
  member.second.forget_loop();
  return true;
}

Stretch::Say Lifecycle::sayer(const Member& member) {
  return [this, &member](Verdict verdict, Time at) {
    const auto& [instance, service] = member;
    auto finding = verdict == Verdict::failing ? service.finding()
                                               : Finding{.summary = service.name + " is not crash-looping"};
    observations_.push_back({.instance = instance,
                             .verdict = verdict,
                             .finding = std::move(finding),
                             .at = at,
                             .runs = service.runs()});
  };
}

}  // namespace barkonce::detect
