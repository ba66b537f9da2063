#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "barkonce/model/text.hpp"
#include "lifecycle.hpp"

namespace barkonce {
namespace detect {
namespace {

// A save writes every service. With more than these, it is not worth doing for each restart.
constexpr std::size_t few_services = 50;
constexpr std::size_t most_listed = 50'000;

class Loops : public Detector {
 public:
  explicit Loops(LoopSettings settings) : settings_(std::move(settings)) {}

  void read(const Block& block) override {
    if (block.text.empty()) return;
    const auto first = evidence_.add(block);
    if (!lookout_) lookout_.emplace(settings_.restart_pattern, horizon());
    lookout_->scan(block, [&](Notice notice, std::string_view line) {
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
      const bool asked =
          std::ranges::binary_search(wanted, member.first) || (open && service.stretch.failing);
      const bool heard = std::exchange(service.heard, false) || service.stretch.unsaid;
      if (heard || asked) changed_ |= lifecycle_.advance(member, now) || service.stretch.unsaid;
      if (asked || (heard && (service.stretch.failing || service.stretch.said)))
        lifecycle_.repeat(member, now);
      if (asked) service.last_heard = now;
      if (open && concluded_) service.has_failed = service.stretch.failing;
    }
    const auto skipped = std::exchange(skipped_, std::nullopt);
    const bool matters = skipped && (!skipped->backlog || skipped->at + settings_.window >= now);
    overflow_ = matters ? std::optional(skipped->what) : std::nullopt;
    changed_ |= matters;
    if (open && concluded_) {
      roster_.drop([&](const Service& service) {
        return !service.stretch.failing && service.last_heard + horizon() < now;
      });
    }
    concluded_ = true;
  }

  void forget(const std::string& instance) override {
    const auto found = roster_.all().find(instance);
    if (found == roster_.all().end()) return;
    found->second.forget_loop();
    changed_ = true;
  }

  void shift(Duration step) override {
    roster_.shift(step);
    evidence_.shift(step);
    lifecycle_.shift(step);
    for (auto& [id, notice] : unclaimed_) notice.at += step;
    changed_ = true;
  }

  std::vector<Observation> take() override { return lifecycle_.take(); }

  std::optional<Time> next_change() const override { return soonest_end(roster_.all()); }

  Duration horizon() const override { return std::max(settings_.window, settings_.slow_window); }
  bool changed() const override { return changed_; }

  std::string save() override {
    changed_ = false;
    stored_ = 0;
    std::string members;
    for (const auto& [instance, service] : roster_.all()) {
      if (service.worth_storing())
        members += (stored_++ > 0 ? "," : "") + dump(instance) + ':' + dump(service);
    }
    return '{' + members + '}';
  }

  void restore(std::string_view saved) override {
    roster_ = Roster(settings_);
    evidence_ = {};
    unclaimed_.clear();
    // `Json` keeps its members in order, and so takes quadratic time to read many.
    for (const auto& [instance, stored] : nlohmann::json::parse(saved).get<nlohmann::json::object_t>()) {
      auto service = Json(stored).get<Service>();
      service.has_failed = service.stretch.failing;
      roster_.all().emplace(instance, std::move(service));
    }
    stored_ = roster_.all().size();
    roster_.reindex();
  }

  std::vector<Tally> tallies() const override {
    std::vector<Tally> all;
    for (const auto& [instance, service] : roster_.all()) {
      all.push_back(service.tally);
      all.back().instance = instance;
      all.back().service = service.name;
    }
    return all;
  }

  bool recognised() const override { return recognised_; }

  std::optional<std::string> overflow() const override { return overflow_; }

 private:
  struct Skipped {
    std::string what;
    Time at;
    bool backlog;
  };

  bool watched(const std::string& service) const {
    return settings_.services.empty() ||
           std::ranges::any_of(settings_.services,
                               [&](const std::string& glob) { return names_service(glob, service); });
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
    if (is_told_by_socket(notice)) return;
    Roster::Member* const member = notice.act == Act::booted ? nullptr : roster_.find(notice, evidence_);
    if (member == nullptr)
      return notice.act != Act::booted && roster_.refused() ? refuse(notice) : set_aside(notice);
    if (const auto earlier = unclaimed_.extract(notice.id);
        earlier && earlier.mapped().supervisor == notice.supervisor) {
      apply(*member, earlier.mapped());
    }
    apply(*member, notice);
  }

  // Since version 29.3 dockerd logs the restarts that its socket tells of too, and by id alone.
  bool is_told_by_socket(const Notice& notice) {
    if (notice.supervisor->name == "Docker") {
      if (listed_.size() >= most_listed) listed_.clear();
      listed_.insert(notice.id);
    }
    return notice.act == Act::listed || (notice.supervisor->name == "dockerd" && listed_.contains(notice.id));
  }

  void refuse(const Notice& notice) {
    using enum Act;
    const auto& name = notice.name.empty() ? notice.id : notice.name;
    const bool quiet = notice.act == launched || notice.act == stopped || notice.act == remark ||
                       (notice.act == started && notice.supervisor != &unseen_supervisor()) ||
                       (notice.ends() && notice.supervisor->logs_stops);
    if (quiet || !watched(name)) return;
    skipped_ = {fmt::format("more than {} services are restarting, and the rest are not followed, such as {}",
                            Roster::most, name),
                notice.at, notice.backlog};
  }

  // A later line may give the name that goes with an id.
  void set_aside(const Notice& notice) {
    if (notice.id.empty() && notice.label.empty()) lifecycle_.apply_unnamed(notice);
    if (notice.id.empty() || notice.act == Act::stopped) return;
    if (unclaimed_.size() > Roster::most) unclaimed_.clear();
    unclaimed_.insert_or_assign(notice.id, notice);
  }

  void apply(Roster::Member& member, const Notice& notice) {
    Service& service = member.second;
    if (notice.act != Act::stopped && notice.act != Act::remark) evidence_.mark(notice, service.name);
    service.last_heard = notice.at;
    if (!watched(service.name)) return;
    const bool mattered = service.worth_storing();
    const auto said = service.stretch.said;
    lifecycle_.apply(member, notice);
    // What is not saved is read again, which does no harm unless an alert has come of it.
    changed_ |=
        service.stretch.said != said || (stored_ <= few_services && (mattered || service.worth_storing()));
    if (std::cmp_greater_equal(notice.times, settings_.restarts) && notice.span > 0s &&
        !service.stretch.failing && !notice.backlog) {
      skipped_ = {fmt::format("{} restarted {} in {}, and Docker has forgotten when", service.name,
                              counted(notice.times, "time"), spoken(notice.span)),
                  notice.at, false};
    }
  }

  LoopSettings settings_;
  std::optional<Lookout> lookout_;  // Made when there is something to read.
  Evidence evidence_;
  Roster roster_{settings_};
  Lifecycle lifecycle_{settings_, roster_, evidence_};
  std::map<std::string, Notice> unclaimed_;  // By id.
  std::unordered_set<std::string> listed_;   // The ids of the containers that Docker's socket tells of.
  std::optional<Skipped> skipped_;           // Since the last conclusion,
  std::optional<std::string> overflow_;      // and up to it.
  bool changed_ = false;
  std::size_t stored_ = 0;
  bool recognised_ = false;
  bool concluded_ = false;
};

}  // namespace
}  // namespace detect

std::unique_ptr<Detector> detect_loops(LoopSettings settings) {
  return std::make_unique<detect::Loops>(std::move(settings));
}

bool names_service(const std::string& glob, const std::string& service) {
  return glob_match(glob, service) || glob_match(glob + ".service", service);
}

}  // namespace barkonce
