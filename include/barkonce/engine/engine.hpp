#pragma once

#include "barkonce/engine/restart_breaker.hpp"
#include "barkonce/engine/silencer.hpp"

namespace barkonce {

// One run of a check.
struct Evaluation {
  std::vector<Observation> observations;  // In time order.
  std::optional<std::string> error;       // Why the check could not observe everything.
  bool complete = true;                   // If so, an open alert that has no observation is ok.
  Time began;
};

// An observation that no check made.
struct Push {
  std::string key;
  Source source = Source::reported;
  Observation observation;
  std::optional<Time> deadline;
  std::optional<PostedFields> posted;
  std::uint64_t content_hash = 0;
};

// Steps each alert through the rules of rules.hpp when it is observed, and when one of its times falls due.
// It does no I/O and has no clock. What follows from a call waits in `take_effects` and `take_changes`.
class Engine {
 public:
  struct Saved {
    AlertTable::Saved alerts;
    std::vector<Silence> silences;
    std::int64_t last_sequence = 0;
  };
  struct Effects {
    std::vector<RoutedEvent> events;
    std::set<std::string> checks_to_run;
    std::vector<Action> actions;
  };
  struct Changes {
    AlertTable::Changes alerts;
    Silencer::Changes silences;
  };

  // In a process that runs no checks, no alert waits for a check to run, and no service is resumed.
  Engine(RuleSet rules, Saved saved, Time now, bool runs_checks = true);
  Engine(const Engine&) = delete;
  void configure(RuleSet rules, Time now);  // Closes the alerts of checks that were removed.

  void observe(const std::string& check, Evaluation evaluation, Time now);
  const Alert& push(Push push, Time now);
  void renew(const Alert& pushed, Time deadline, Time now);  // Repeats the alert's latest push.
  void action_finished(const Action& action, const Exit& exit, Time now);

  // These two return the keys that they applied to.
  std::vector<std::string> acknowledge(const std::string& glob, const std::string& who, Time now);
  std::vector<std::string> resolve(const std::string& glob, const std::string& who, Time now);
  void set_silence(Silence silence, Time now);  // Adds it, or replaces the one with its id.
  void end_silence(Silence silence, Time now);
  void forget_silences(Time ended_by) { silencer_.forget_ended(ended_by); }

  void tick(Time now);
  std::optional<Time> next_tick() const;
  void shift(Duration step, Time now);      // The wall clock jumped.
  void stalled(Duration length, Time now);  // barkonce itself did not run for that long.
  void forget_old(Time now);

  const RuleSet& rules() const { return rules_; }
  const AlertTable& alerts() const { return alerts_; }
  const SilenceIndex& silences() const { return silencer_.index(); }
  std::optional<Suppression> suppression(const Alert& alert, Time now) const {
    return suppressor_.suppression(alert, now);
  }
  std::int64_t failures_observed() const { return failures_observed_; }
  EventLog& events() { return events_; }

  Effects take_effects() {
    return {events_.take(), std::exchange(checks_to_run_, {}), breaker_.take_actions()};
  }
  Changes take_changes(std::size_t most_minor) {
    return {alerts_.take_changes(most_minor), silencer_.take_changes()};
  }
  bool has_changes() const { return alerts_.has_changes() || silencer_.has_changes(); }

 private:
  // `past` marks a failure that a later observation of the same run has already ended.
  void take(Alert& alert, Observation observation, Time now, bool past = false);
  void apply(Alert& alert, const Sample& sample, Time now, bool past = false);
  Gate gate_for(const Alert& alert, Time at, Time now, bool past);
  Event& emit(Alert& alert, const Decision& decision, const AlertState& before, Time now);
  void close(Alert& alert, std::string note, Time now);
  void set_check_error(const std::string& check, const std::optional<std::string>& error, Time now);

  void review(Alert& alert, Time now);
  void review_children(std::string_view check, Time now);
  void review_silenced(Time now);
  void review_all(Time now);
  void updated(Alert& alert, std::string_view status_before, Time at, Time now);
  void schedule(const Alert& alert, Time now);
  std::optional<Time> expires_at(const Alert& alert) const;

  RuleSet rules_;
  bool runs_checks_;
  Time started_;
  Time stall_grace_ends_;  // Senders have until then to catch up after barkonce stalled.
  std::int64_t failures_observed_ = 0;
  std::set<std::string> checks_to_run_;
  AlertTable alerts_;
  Silencer silencer_;
  Inhibitor inhibitor_{rules_, alerts_};
  Suppressor suppressor_{rules_, silencer_.index(), inhibitor_};
  EventLog events_;
  RestartBreaker breaker_;
};

}  // namespace barkonce
