#pragma once

#include <utility>

#include "barkonce/engine/policy.hpp"
#include "barkonce/model/event.hpp"

// The rules of one alert, as a pure step. They own no clock, database or logger.
namespace barkonce {

struct AlertState {
  Verdict verdict = Verdict::ok;           // The latest.
  Severity severity = Severity::critical;  // Of the latest failure.
  bool permanent = false;                  // The latest failure has a permanent cause.
  bool on = false;
  bool flapping = false;
  bool acked = false;
  bool notified_permanent = false;
  Severity notified_severity = Severity::info;   // The highest that was notified in this firing.
  std::optional<SuppressionKind> suppressed_by;  // Set while a notification is due but suppressed.
  int escalation_steps = 0;                      // How many have been taken.
  std::optional<Time> failing_since;             // Set while the alert is pending or ON.
  std::optional<Time> ok_since;
  std::optional<Time> first_notified_at;
  std::optional<Time> last_notified_at;
  std::optional<Time> recovered_at;

  bool operator==(const AlertState&) const = default;
  bool open() const { return failing_since.has_value(); }  // Pending or ON.
  auto stamps() {
    return std::array{&failing_since, &ok_since, &first_notified_at, &last_notified_at, &recovered_at};
  }
};

// The part of an observation that the rules use.
struct Sample {
  Verdict verdict = Verdict::ok;
  Time
      at;  // `fire_after` and `recover_after` are measured on this time, and the limits on messages on `now`.
  Severity severity = Severity::critical;
  bool permanent = false;
  bool fresh = true;  // False when nothing was observed, and only time has passed.
};

// What keeps an alert from notifying.
struct Gate {
  std::optional<SuppressionKind> suppressed_by;
  bool awaits_parent = false;  // An alert that this one depends on may be about to turn ON.
};

// An event that the rules ask for.
struct Decision {
  EventType type;
  std::optional<SuppressionKind> suppressed_by;  // The event goes in the history only.
  std::optional<SuppressionKind> released;       // The event comes now because this suppression has ended.
  std::optional<int> step;                       // Set if the event is an escalation step.
};

Sample sample_of(const Observation& observation, const Policy& policy, Time now);

std::optional<Decision> step(AlertState& state, const Sample& sample, const Policy& policy, Time now,
                             const Gate& gate = {});

void turn_off(AlertState& state, Time at);

// When each of these falls due, if the verdict stays as it is.
std::optional<Time> fires_at(const AlertState& state, const Policy& policy);
std::optional<Time> recovers_at(const AlertState& state, const Policy& policy);
std::optional<Time> reminds_at(const AlertState& state, const Policy& policy);
std::optional<Time> escalates_at(const AlertState& state, const Policy& policy);

}  // namespace barkonce
