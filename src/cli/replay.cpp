#include "replay.hpp"

#include <algorithm>

#include "barkonce/checks/log_check.hpp"
#include "commands.hpp"

namespace barkonce::cli {
namespace {

constexpr std::size_t most_listed_events = 12;
constexpr std::size_t most_intervals = 256;

// A replay updates an alert only when a line changes it, so no other alert can wait for its next result.
RuleSet without_dependencies(RuleSet rules) {
  for (auto& [name, policy] : rules.checks) policy.depends_on.clear();
  return rules;
}

// Takes the daemon's place between the detectors and the engine, with the log's time for a clock.
class ReplayDriver {
 public:
  explicit ReplayDriver(const RuleSet& rules) : engine_(without_dependencies(rules), {}, Time{}, false) {}

  void observe(const std::string& check, const Observation& observation) {
    const auto key = alert_key(check, observation.instance);
    auto& last = last_.try_emplace(key, observation).first->second;
    const Time at = std::max(*observation.at, *last.at);
    // The daemon would have run the check again whenever something fell due.
    for (auto due = next_due(key, *last.at); due && *due < at; due = next_due(key, *due))
      step(check, key, last, *due);
    step(check, key, last = observation, at);
  }

  std::map<std::string, ReplayedAlert> take() { return std::move(results_); }

 private:
  std::optional<Time> next_due(const std::string& key, Time after) const {
    const Alert* const alert = engine_.alerts().find(key);
    if (alert == nullptr) return std::nullopt;
    const AlertState& state = alert->state;
    const Policy& policy = engine_.rules().policy(key);
    const auto suppression = engine_.suppression(*alert, after);
    std::optional<Time> soonest;
    for (const auto& due :
         {fires_at(state, policy), recovers_at(state, policy), reminds_at(state, policy),
          escalates_at(state, policy), suppression && state.on ? suppression->until : std::nullopt}) {
      if (due > after) soonest = earliest(soonest, due);
    }
    return soonest;
  }

  void step(const std::string& check, const std::string& key, Observation& observation, Time at) {
    observation.at = at;
    engine_.observe(check, {.observations = {observation}, .complete = false, .began = at}, at);
    engine_.take_changes(std::numeric_limits<std::size_t>::max());
    for (const auto& routed : engine_.take_effects().events) record_event(results_[key], routed);
    const auto result = results_.find(key);
    if (result != results_.end()) record_observation(result->second, observation);
  }

  static void record_event(ReplayedAlert& alert, const RoutedEvent& routed) {
    const Event& event = routed.event;
    const bool sent =
        !event.suppressed_by && (event.type != EventType::recovered || routed.route.notify_recovery);
    alert.messages += sent ? 1 : 0;
    ++alert.events;
    if (alert.listed_events.size() == most_listed_events) alert.listed_events.pop_back();
    alert.listed_events.push_back({event.at, event.type, event.flapping, sent, event.suppressed_by});
  }

  // Extends the intervals in which the alert was failing.
  static void record_observation(ReplayedAlert& alert, const Observation& observation) {
    const bool was_recovered = std::exchange(alert.recovered, observation.verdict == Verdict::ok);
    if (alert.recovered) return;
    alert.finding = observation.finding;
    auto& intervals = alert.failing;
    if (was_recovered || intervals.empty()) intervals.emplace_back(*observation.at, *observation.at);
    intervals.back().second = *observation.at;
    if (intervals.size() <= most_intervals) return;
    const Duration short_gap = (intervals.back().second - intervals.front().first) / (most_intervals / 2);
    for (const auto& interval : std::exchange(intervals, {})) {
      if (intervals.empty() || interval.first - intervals.back().second > short_gap)
        intervals.push_back(interval);
      intervals.back().second = interval.second;
    }
  }

  Engine engine_;
  std::map<std::string, Observation> last_;
  std::map<std::string, ReplayedAlert> results_;
};

struct ReplayedCheck {
  std::string name;
  bool loop;
  std::unique_ptr<Detector> detector;
};

Settings settings_for(const Invocation& invocation) {
  if (invocation.has("--config")) return invocation.valid_settings(config::Secrets::optional);
  Settings settings{.checks = {{.name = "crashloop", .check = plain_crashloop_check()}}};
  settings.rules.checks["crashloop"].polled = true;
  return settings;
}

std::vector<ReplayedCheck> log_checks(const Settings& settings) {
  std::vector<ReplayedCheck> checks;
  for (const auto& configured : settings.checks) {
    if (const auto* const check = dynamic_cast<const LogCheck*>(configured.check.get())) {
      checks.push_back({configured.name, check->kind() == "crashloop", check->detector()});
    }
  }
  if (checks.empty())
    throw std::runtime_error(settings.file +
                             " has no crashloop or log check; leave out -c to look for crash loops");
  return checks;
}

void summarise(ReplayResult& replayed, const ReplayedCheck& check) {
  for (auto& tally : check.detector->tallies()) {
    const auto alert = replayed.alerts.find(alert_key(check.name, tally.instance));
    if (alert == replayed.alerts.end()) continue;
    alert->second.loop = check.loop;
    alert->second.tally = std::move(tally);
  }
  replayed.loops_only &= check.loop;
  const auto warning = check.detector->recognised() ? check.detector->overflow()
                                                    : "no supervisor was recognised in this input; for one "
                                                      "that barkonce does not know, set restart_pattern";
  if (warning && std::ranges::count(replayed.warnings, *warning) == 0) replayed.warnings.push_back(*warning);
}

ReplayResult replay_files(const Settings& settings, const std::vector<std::string>& paths) {
  const auto checks = log_checks(settings);
  ReplayDriver driver(settings.rules);
  const auto forward_observations = [&](const ReplayedCheck& check) {
    for (const auto& observation : check.detector->take()) driver.observe(check.name, observation);
  };
  const auto sink = [&](const Block& block) {
    for (const auto& check : checks) {
      check.detector->read(block);
      forward_observations(check);
    }
  };
  ProgressBar bar;
  ReplayResult replayed{
      logs::read_recording(paths, wall_time(), sink, [&](auto done, auto total) { bar.show(done, total); })};
  for (const auto& check : checks) {
    check.detector->conclude(replayed.recording.last.value_or(Time{}), std::nullopt);
    forward_observations(check);
  }
  replayed.alerts = driver.take();
  replayed.warnings = replayed.recording.warnings;
  for (const auto& check : checks) summarise(replayed, check);
  if (!replayed.recording.first)
    replayed.warnings.emplace_back(
        "no timestamp was recognised, so all lines count as written at one moment");
  return replayed;
}

int replay(const Invocation& invocation) {
  if (!invocation.has("FILE")) throw UsageError("name the logs to read, or - for standard input");
  const ReplayResult replayed = replay_files(settings_for(invocation), invocation.values("FILE"));
  invocation.has("--json") ? print_replay_json(replayed) : print_replay(replayed);
  return 0;
}

}  // namespace

std::int64_t ReplayResult::messages() const {
  std::int64_t sum = 0;
  for (const auto& [key, alert] : alerts) sum += alert.messages;
  return sum;
}

Subcommand replay_command() {
  return {
      "replay",
      "Find the crash loops in logs, and the messages they would have caused",
      replay,
      {{"FILE", nullptr, "Logs in any order: text, packed, .journal, or - (standard input)", Parameter::any},
       {"--json", nullptr, "Print one JSON object"}},
      "It sends and stores nothing, and needs no configuration. With -c, that file's crashloop and log "
      "checks\n"
      "read these files in place of their own. Try: journalctl -b | barkonce replay -"};
}

}  // namespace barkonce::cli
