#include <algorithm>
#include <filesystem>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "inquest.hpp"

namespace barkonce {
namespace detect {
namespace {

using Member = Roster::Member;

constexpr std::size_t most_workers = 256;
constexpr Duration slowest_stop = 3min;  // An exit any later than this after a request to stop is a crash.

// The same for app.log, app.log.1 and app.log-20270102.gz.
std::string family_of(std::string_view path) {
  std::string family;
  std::ranges::copy_if(path.substr(0, path.rfind(".gz")), std::back_inserter(family),
                       [](unsigned char c) { return std::isalpha(c); });
  return family;
}

class Loops : public Detector {
 public:
  explicit Loops(LoopSettings settings)
      : settings_(std::move(settings)), lookout_(settings_.restart_pattern, horizon()) {}

  void read(const Block& block) override {
    if (block.text.empty()) return;
    const auto first = evidence_.add(block);
    lookout_.scan(block, [&](Notice notice, std::string_view line) {
      notice.place = first + (line.data() - block.text.data());
      recognised_ = true;
      hear(std::move(notice));
    });
  }

  void conclude(Time now, const std::optional<std::vector<std::string>>& open) override {
    auto wanted = open.value_or(std::vector<std::string>{});
    std::ranges::sort(wanted);
    for (const auto& instance : wanted) roster_.all().try_emplace(instance, Service{.name = instance});
    for (auto& member : roster_.all()) {
      Service& service = member.second;
      const bool asked = std::ranges::binary_search(wanted, member.first);
      const bool heard = std::exchange(service.heard, false) || service.stretch.unsaid;
      // It was closed by hand: only another crash opens it again.
      if (open && !heard && !asked && service.stretch.failing) close(service);
      if (heard || asked) advance(member, now);
      if (asked || (heard && (service.stretch.failing || service.stretch.said)))
        service.stretch.repeat(now, sayer(member));
      if (asked) service.last_heard = now;
    }
    if (open && concluded_) {
      roster_.drop([&](const Service& service) {
        return !service.stretch.failing && service.last_heard + horizon() < now;
      });
    }
    concluded_ = true;
  }

  std::vector<Observation> take() override { return std::exchange(observations_, {}); }

  std::optional<Time> next_change() const override {
    std::optional<Time> soonest;
    for (const auto& [instance, service] : roster_.all()) {
      const auto& until = service.stretch.until;
      if (service.stretch.failing && until) soonest = std::min(soonest.value_or(*until), *until);
    }
    return soonest;
  }

  Duration horizon() const override { return std::max(settings_.window, settings_.slow_window); }
  bool changed() const override { return changed_; }

  std::string save() override {
    changed_ = false;
    std::map<std::string, Service> kept;
    for (const auto& [instance, service] : roster_.all()) {
      const bool by_pattern = service.supervisor == unseen_supervisor().name;
      if (service.last_crash || service.stretch.said || !service.asked.empty() || service.kept_alive ||
          by_pattern)
        kept.emplace(instance, service);
    }
    return dump(kept);
  }

  void restore(std::string_view saved) override {
    for (auto& [instance, service] : Json::parse(saved).get<std::map<std::string, Service>>()) {
      service.has_failed = service.stretch.failing;
      roster_.all().emplace(instance, std::move(service));
    }
    roster_.reindex();
  }

  std::vector<Tally> tallies() const override {
    std::vector<Tally> all;
    for (const auto& [instance, service] : roster_.all()) all.emplace_back(service.tally).instance = instance;
    return all;
  }

  bool recognised() const override { return recognised_; }

  std::optional<std::string> overflow() const override {
    if (!roster_.overflowed()) return std::nullopt;
    return "more than " + std::to_string(Roster::most) +
           " services have looped, and the rest are not followed";
  }

 private:
  bool watched(const Service& service) const {
    return settings_.services.empty() ||
           std::ranges::any_of(settings_.services, [&](const std::string& glob) {
             return glob_match(glob, service.name) || glob_match(glob + ".service", service.name);
           });
  }

  // For a start that `restart_pattern` found and did not name.
  std::string name_for(const Notice& notice) const {
    const auto& services = settings_.services;
    if (services.size() == 1 && services[0].find_first_of("*?[") == std::string::npos) return services[0];
    if (!notice.label.empty()) return notice.label;
    const std::filesystem::path log = notice.source;
    auto name = (log.filename() == "current" ? log.parent_path() : log).filename().string();
    name = name.substr(0, name.find('.', 1));
    const auto date = name.find_first_of("-_", name.find_last_not_of("-_0123456789") + 1);
    return printable(name.size() - std::min(date, name.size()) > 8 ? name.substr(0, date) : name);
  }

  void hear(Notice notice) {
    if (notice.supervisor == &unseen_supervisor() && notice.name.empty()) notice.name = name_for(notice);
    if (notice.act == Act::booted) return boot(notice);
    Member* const member = roster_.find(notice, evidence_);
    if (member == nullptr) {
      // A later line may say whom it was about.
      if (notice.label.empty() && notice.act != Act::stopped) {
        if (unclaimed_.size() > Roster::most) unclaimed_.clear();
        unclaimed_.insert_or_assign(notice.id, std::move(notice));
      }
      return;
    }
    if (const auto waiting = notice.id.empty() ? unclaimed_.end() : unclaimed_.find(notice.id);
        waiting != unclaimed_.end()) {
      const auto earlier = std::move(unclaimed_.extract(waiting).mapped());
      if (earlier.supervisor == notice.supervisor) apply(*member, earlier);
    }
    apply(*member, notice);
  }

  void boot(const Notice& notice) {
    booted_[notice.supervisor] = notice.at;
    for (auto& [instance, service] : roster_.all()) {
      if (service.supervisor == notice.supervisor->name) service.exited.clear();
    }
  }

  void apply(Member& member, const Notice& notice) {
    Service& service = member.second;
    const Act act = notice.act;
    const bool ends = act == Act::exited || act == Act::ended || act == Act::respawned;
    if (act != Act::stopped && act != Act::remark) evidence_.mark(notice.place, service.name, ends);
    service.last_heard = notice.at;
    if (!watched(service)) return;
    advance(member, notice.at);
    if (act != Act::remark) service.user = notice.user;
    if (service.source.empty() || ends) service.source = notice.source;
    const bool repeated =
        notice.supervisor->output == Output::by_worker && service.exited.contains(notice.id);
    if (notice.telling && !repeated) service.remark = notice;

    if (ends) exit(member, notice);
    if (act == Act::started || act == Act::launched) start(member, notice);
    if (act == Act::stopped) stop(service, notice);
    if (act == Act::respawned || act == Act::due || (act == Act::restarted && !service.due))
      restart(member, notice);
    if (act == Act::gave_up || act == Act::backing_off) give_up(member, notice);
    service.kept_alive |= act == Act::kept_alive;
    service.due = act == Act::due;

    changed_ |=
        service.last_crash.has_value() || act == Act::stopped || notice.supervisor == &unseen_supervisor();
    service.heard |= service.stretch.failing || service.stretch.said.has_value();
    if (service.stretch.failing) prolong(service, *notice.supervisor);
  }

  // Only PM2 and the pools run several workers under one name.
  static std::string worker_of(const Notice& notice) {
    return notice.supervisor->output == Output::by_id ? "" : notice.id;
  }

  void exit(Member& member, const Notice& notice) {
    Service& service = member.second;
    const auto worker = worker_of(notice);
    if (const auto asked = service.asked.find(worker);
        asked != service.asked.end() && notice.act != Act::respawned) {
      if (notice.at <= asked->second + slowest_stop) return;
      service.asked.erase(asked);
    }
    if (const auto known = service.exited.find(worker); known != service.exited.end()) {
      const bool same = notice.act == Act::ended || notice.supervisor->output == Output::by_worker;
      if (same && notice.at <= known->second.at + slowest_stop) {
        if (!known->second.status && notice.act != Act::ended) known->second.status = notice.status;
        return;
      }
      if (service.kept_alive) restart(member, notice);
    }
    if (service.exited.size() >= most_workers) service.exited.clear();
    Crash& crash = service.exited[worker] = {notice.at, notice.status, notice.by_signal};
    service.end = {notice.place, notice.at};
    // Timers end well all day, and need no inquest.
    if (notice.status == 0 && notice.supervisor->logs_stops && service.restarts.empty()) return;
    crash.exit_line = quotable(notice.text);
    service.last_crash = notice.at;
    if (notice.act != Act::respawned) inquest_.examine(crash, service, notice);
  }

  void start(Member& member, const Notice& notice) {
    Service& service = member.second;
    const Supervisor& supervisor = *notice.supervisor;
    const auto worker = worker_of(notice);
    auto crash =
        supervisor.output == Output::by_worker ? service.exited.begin() : service.exited.find(worker);
    bool unasked = &supervisor == &unseen_supervisor() && service.last_start;
    if (crash != service.exited.end()) {
      const auto patience = crash->second.status == 0 ? supervisor.after_success : supervisor.after_failure;
      const auto booted = booted_.find(&supervisor);
      unasked =
          notice.act == Act::started && patience > 0s && notice.at - crash->second.at <= patience &&
          (booted == booted_.end() || std::chrono::abs(notice.at - booted->second) >= supervisor.ramp_up);
      if (!unasked) service.exited.erase(crash);
    }
    if (unasked) restart(member, notice);
    service.asked.erase(worker);
    service.gave_up = false;
    service.last_start = notice.at;
    // systemd logs its restart, and then that it is starting and has started.
    if (!service.start || service.end || service.start->at + 5min < notice.at || !supervisor.logs_stops)
      begin_run(service, notice);
  }

  static void begin_run(Service& service, const Notice& notice) {
    service.start = {notice.place, notice.at};
    if (service.end) service.end_before = std::exchange(service.end, std::nullopt);
    if (service.remark && service.remark->at + 2s < notice.at) service.remark.reset();
  }

  static void stop(Service& service, const Notice& notice) {
    // systemd says "Stopped" in the middle of its own restarts.
    const bool own_doing = notice.supervisor->logs_stops && !service.restarts.empty() &&
                           service.exited.empty() &&
                           std::chrono::abs(notice.at - service.restarts.back().at) <= 1s;
    if (own_doing) return;
    if (service.asked.size() >= most_workers) service.asked.clear();
    service.asked[worker_of(notice)] = notice.at;
    service.exited.erase(worker_of(notice));
    service.end = {notice.place, notice.at};
    service.gave_up = false;
    if (service.stretch.failing && !service.stretch.until) service.stretch.until = notice.at + service.calm;
  }

  // Files the exit that this restart or surrender follows.
  void close_run(Service& service, const Notice& notice) {
    auto known = service.exited.find(worker_of(notice));
    if (known == service.exited.end() && notice.id.empty()) known = service.exited.begin();
    const bool exited = known != service.exited.end();
    Notice last = notice;
    if (exited && !known->first.empty()) last.id = known->first;
    Crash crash =
        exited ? std::move(service.exited.extract(known).mapped()) : Crash{notice.at, notice.status};
    if (const auto remark = unclaimed_.find("");
        remark != unclaimed_.end() && remark->second.supervisor == notice.supervisor) {
      const bool ours =
          std::chrono::abs(remark->second.at - crash.at) <= 1s && (!exited || notice.supervisor->logs_stops);
      if (ours) service.remark = remark->second;
    }
    const bool surrenders = notice.act == Act::gave_up || notice.act == Act::backing_off;
    if (!exited && surrenders && !service.remark && !service.crashes.empty()) return;
    if (!exited || (service.end && evidence_.holds(service.end->place)))
      inquest_.examine(crash, service, last);
    if (crash.exit_line.empty()) crash.exit_line = quotable(notice.text);
    if (!service.end) service.end = {notice.place, notice.at};
    service.remark.reset();
    service.last_crash = notice.at;
    service.add_crash(std::move(crash));
  }

  void restart(Member& member, const Notice& notice) {
    Service& service = member.second;
    const std::hash<std::string> hash;
    const Restart restart{notice.at, hash(family_of(notice.source)), hash(notice.text)};
    if (service.has_counted(restart)) return void(service.exited.erase(worker_of(notice)));
    const auto cause_before = kind_of(service);
    close_run(service, notice);
    begin_run(service, notice);
    if (notice.act != Act::respawned) service.asked.erase(worker_of(notice));
    service.last_start = notice.at;
    service.gave_up = false;
    if (service.count_restart(restart, settings_)) fail(member, notice, cause_before);
  }

  void give_up(Member& member, const Notice& notice) {
    Service& service = member.second;
    const auto cause_before = kind_of(service);
    if (notice.act == Act::backing_off) {
      service.backing_off = true;
      if (!service.exited.empty()) restart(member, notice);
    } else {
      // Requested restarts and timers can use up systemd's start limit too.
      const bool restarted =
          !service.restarts.empty() && service.restarts.back().at + settings_.window >= notice.at;
      const bool ended_well = !service.exited.empty() && service.exited.begin()->second.status == 0;
      if (service.gave_up ||
          (notice.supervisor->logs_stops && !restarted && (ended_well || !service.asked.empty())))
        return;
      service.gave_up = true;
    }
    close_run(service, notice);
    service.last_crash = notice.at;
    service.calm = settings_.window;
    if (!service.stretch.failing) {
      const auto recent =
          std::ranges::lower_bound(service.restarts, notice.at - settings_.window, {}, &Restart::at);
      service.count = service.restarts.end() - recent;
      service.began = service.count > 0 ? recent->at : notice.at;
    }
    if (service.tally.count == 0 && !service.tally.gave_up) service.tally.first = notice.at;
    service.tally.last = std::max(service.tally.last, notice.at);
    service.tally.gave_up = true;
    fail(member, notice, cause_before);
  }

  static CauseClass kind_of(const Service& service) {
    const Crash* const crash = service.likeliest_crash();
    return crash == nullptr ? CauseClass::unknown : crash->reason.kind;
  }

  void fail(Member& member, const Notice& notice, CauseClass cause_before) {
    Service& service = member.second;
    service.has_failed = true;
    if (!service.stretch.failing) return service.stretch.begin(notice.at, notice.backlog, sayer(member));
    const bool news = service.stretch.unsaid ||
                      (kind_of(service) == CauseClass::permanent && cause_before != CauseClass::permanent);
    if (news && !notice.backlog) service.stretch.repeat(notice.at, sayer(member));
  }

  static void prolong(Service& service, const Supervisor& supervisor) {
    const bool down =
        supervisor.logs_stops && !service.exited.empty() && service.exited.begin()->second.status != 0;
    auto& until = service.stretch.until;
    if (service.gave_up || down) return until.reset();
    // Once it runs again after being down, its calm counts from that start.
    const Time from = until ? service.last_crash.value_or(service.last_heard) : service.last_heard;
    until = std::max(until.value_or(from), from + service.calm);
  }

  void advance(Member& member, Time at) {
    Stretch& stretch = member.second.stretch;
    if (!stretch.over_by(at - 1ms)) return;
    stretch.end(*stretch.until, sayer(member));
    close(member.second);
  }

  // One stray restart after a loop must not add up with it to a slow one.
  void close(Service& service) {
    service.stretch.forget();
    service.stretch.until.reset();
    service.restarts.clear();
    service.crashes.clear();
    service.count = 0;
    service.gave_up = service.backing_off = false;
    changed_ = true;
  }

  Stretch::Say sayer(const Member& member) {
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

  LoopSettings settings_;
  Lookout lookout_;
  Evidence evidence_;
  Roster roster_;
  Inquest inquest_{settings_, roster_, evidence_};
  std::map<std::string, Notice> unclaimed_;  // By id; the empty one holds the latest remark with no name.
  std::map<const Supervisor*, Time> booted_;
  std::vector<Observation> observations_;
  bool changed_ = false;
  bool recognised_ = false;
  bool concluded_ = false;
};

}  // namespace
}  // namespace detect

std::unique_ptr<Detector> detect_loops(LoopSettings settings) {
  return std::make_unique<detect::Loops>(std::move(settings));
}

}  // namespace barkonce
