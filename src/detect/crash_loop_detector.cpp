#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "barkonce/model/text.hpp"
#include "lifecycle.hpp"

namespace barkonce {
namespace detect {
namespace {

// A checkpoint holds every service. With more services than this, a restart alone does not ask for one.
constexpr std::size_t few_services = 50;
constexpr std::size_t most_listed = 50'000;

// Joins the parts: the parser makes events, the registry finds their service, and the lifecycle applies them.
class CrashLoopDetector : public Detector {
 public:
  CrashLoopDetector(LoopSettings settings, Causes causes)
      : settings_(std::move(settings)), causes_(std::move(causes)) {}

  void read(const Block& block) override {
    if (block.text.empty()) return;
    const auto first = history_.add(block);
    if (!parser_) parser_.emplace(settings_.restart_pattern, horizon());
    parser_->scan(block, [&](SupervisorEvent event, std::string_view line) {
      event.offset = first + (line.data() - block.text.data());
      recognised_ = true;
      handle(std::move(event));
    });
  }

  void conclude(Time now, const std::optional<std::vector<std::string>>& open) override {
    auto wanted = open.value_or(std::vector<std::string>{});
    std::ranges::sort(wanted);
    for (const auto& instance : wanted) registry_.add({.instance = instance, .name = instance});
    for (auto& [instance, service] : registry_.all()) {
      const FailureInterval& failure = service.failure;
      const bool required = std::ranges::binary_search(wanted, instance) || (open && failure.failing);
      const bool updated = std::exchange(service.updated, false) || failure.unreported;
      if (updated || required) changed_ |= lifecycle_.advance(service, now) || failure.unreported;
      if (required || (updated && (failure.failing || failure.last_reported)))
        lifecycle_.report(service, now);
      if (required) service.last_seen = now;
      if (open && concluded_) service.has_failed = service.failure.failing;
    }
    const auto skipped = std::exchange(skipped_, std::nullopt);
    const bool matters = skipped && (!skipped->backlog || skipped->at + settings_.window >= now);
    overflow_ = matters ? std::optional(skipped->what) : std::nullopt;
    changed_ |= matters;
    if (open && concluded_) {
      registry_.drop([&](const Service& service) {
        return !service.failure.failing && service.last_seen + horizon() < now;
      });
    }
    concluded_ = true;
  }

  void forget(const std::string& instance) override {
    const auto found = registry_.all().find(instance);
    if (found == registry_.all().end()) return;
    found->second.forget_loop();
    changed_ = true;
  }

  void shift(Duration step) override {
    registry_.shift(step);
    history_.shift(step);
    lifecycle_.shift(step);
    for (auto& [id, event] : unnamed_) event.at += step;
    changed_ = true;
  }

  std::vector<Observation> take() override { return lifecycle_.take(); }

  std::optional<Time> next_change() const override { return soonest_end(registry_.all()); }

  Duration horizon() const override { return std::max(settings_.window, settings_.slow_window); }
  bool changed() const override { return changed_; }

  std::string save() override {
    changed_ = false;
    stored_ = 0;
    std::string members;
    for (const auto& [instance, service] : registry_.all()) {
      if (service.worth_storing())
        members += (stored_++ > 0 ? "," : "") + dump(instance) + ':' + dump(service);
    }
    return '{' + members + '}';
  }

  void restore(std::string_view saved) override {
    registry_ = ServiceRegistry(settings_);
    history_ = {};
    unnamed_.clear();
    // `Json` keeps its members in order, and so takes quadratic time to read many.
    for (const auto& [instance, stored] : nlohmann::json::parse(saved).get<nlohmann::json::object_t>()) {
      auto service = Json(stored).get<Service>();
      service.instance = instance;
      service.has_failed = service.failure.failing;
      registry_.add(std::move(service));
    }
    stored_ = registry_.all().size();
  }

  std::vector<Tally> tallies() const override {
    std::vector<Tally> all;
    for (const auto& [instance, service] : registry_.all()) {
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

  // Names the service of a start that `restart_pattern` found without a name.
  std::string name_for(const SupervisorEvent& event) const {
    const auto& services = settings_.services;
    if (services.size() == 1 && services[0].find_first_of("*?[") == std::string::npos) return services[0];
    if (!event.label.empty()) return event.label;
    const std::filesystem::path log = event.source;
    auto name = (log.filename() == "current" ? log.parent_path() : log).filename().string();
    name = name.substr(0, name.find('.', 1));
    const auto date = name.find_first_of("-_", name.find_last_not_of("-_0123456789") + 1);
    return printable(name.size() - std::min(date, name.size()) > 8 ? name.substr(0, date) : name);
  }

  void handle(SupervisorEvent event) {
    if (event.supervisor == &unseen_supervisor() && event.name.empty()) event.name = name_for(event);
    if (is_reported_by_socket(event)) return;
    if (event.kind == EventKind::booted) return lifecycle_.apply_unnamed(event);
    Service* const service = registry_.find(event, history_);
    if (service == nullptr) return registry_.refused() ? record_overflow(event) : hold_unnamed(event);
    if (const auto earlier = unnamed_.extract(event.id);
        earlier && earlier.mapped().supervisor == event.supervisor) {
      apply(*service, earlier.mapped());
    }
    apply(*service, event);
  }

  // Since version 29.3, dockerd also logs the restarts that its socket reports, by id alone.
  bool is_reported_by_socket(const SupervisorEvent& event) {
    if (event.supervisor->name == "Docker") {
      if (listed_.size() >= most_listed) listed_.clear();
      listed_.insert(event.id);
    }
    return event.kind == EventKind::listed ||
           (event.supervisor->name == "dockerd" && listed_.contains(event.id));
  }

  void record_overflow(const SupervisorEvent& event) {
    using enum EventKind;
    const auto& name = event.name.empty() ? event.id : event.name;
    const bool harmless = event.kind == launched || event.kind == stopped || event.kind == note ||
                          (event.kind == started && event.supervisor != &unseen_supervisor()) ||
                          (event.is_exit() && event.supervisor->logs_stops);
    if (harmless || !watched(name)) return;
    skipped_ = {fmt::format("more than {} services are restarting, and the rest are not followed, such as {}",
                            ServiceRegistry::capacity, name),
                event.at, event.backlog};
  }

  // A later line may give the name that goes with an id.
  void hold_unnamed(const SupervisorEvent& event) {
    if (event.id.empty() && event.label.empty()) lifecycle_.apply_unnamed(event);
    if (event.id.empty() || event.kind == EventKind::stopped) return;
    if (unnamed_.size() > ServiceRegistry::capacity) unnamed_.clear();
    unnamed_.insert_or_assign(event.id, event);
  }

  void apply(Service& service, const SupervisorEvent& event) {
    if (event.kind != EventKind::stopped && event.kind != EventKind::note)
      history_.add_boundary(event, service.name);
    service.last_seen = event.at;
    if (!watched(service.name)) return;
    const bool was_worth_storing = service.worth_storing();
    const auto last_reported = service.failure.last_reported;
    lifecycle_.apply(service, event);
    // Lines after the checkpoint are read again, which is harmless unless they have changed an alert.
    changed_ |= service.failure.last_reported != last_reported ||
                (stored_ <= few_services && (was_worth_storing || service.worth_storing()));
    if (std::cmp_greater_equal(event.times, settings_.restarts) && event.span > 0s &&
        !service.failure.failing && !event.backlog) {
      skipped_ = {fmt::format("{} restarted {} in {}, and Docker has forgotten when", service.name,
                              counted(event.times, "time"), human_duration(event.span)),
                  event.at, false};
    }
  }

  LoopSettings settings_;
  Causes causes_;
  std::optional<SupervisorParser> parser_;  // It is built on first use.
  LineHistory history_;
  ServiceRegistry registry_{settings_};
  Lifecycle lifecycle_{settings_, causes_, registry_, history_};
  std::map<std::string, SupervisorEvent> unnamed_;  // By id, the events whose service has no name yet.
  std::unordered_set<std::string> listed_;          // The containers that Docker's socket reports.
  std::optional<Skipped> skipped_;                  // What was skipped since the last `conclude`.
  std::optional<std::string> overflow_;             // What was skipped before it.
  bool changed_ = false;
  std::size_t stored_ = 0;  // The number of services in the last checkpoint.
  bool recognised_ = false;
  bool concluded_ = false;
};

}  // namespace
}  // namespace detect

std::unique_ptr<Detector> detect_loops(LoopSettings settings, Causes causes) {
  return std::make_unique<detect::CrashLoopDetector>(std::move(settings), std::move(causes));
}

bool names_service(const std::string& glob, const std::string& service) {
  return glob_match(glob, service) || glob_match(glob + ".service", service);
}

}  // namespace barkonce
