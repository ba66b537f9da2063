#pragma once

#include <utility>

#include "barkonce/engine/policy.hpp"
#include "barkonce/model/event.hpp"

// The rules of one alert. They own no clock, database or logger.
namespace barkonce {

struct AlertState {
  Verdict seen = Verdict::ok;
  Severity severity = Severity::critical;  // Of the latest failure.
  bool permanent = false;                  // Likewise.
  bool on = false;
  bool flapping = false;
  bool acked = false;
  bool told_permanent = false;
  Severity told_severity = Severity::info;  // The worst that people have been told.
  std::optional<Hold> withheld;             // What kept back a message that is still owed.
  int steps_taken = 0;
  MaybeTime failing_since;  // Set while pending or ON.
  MaybeTime ok_since;
  MaybeTime announced_at;
  MaybeTime said_at;
  MaybeTime recovered_at;

  bool operator==(const AlertState&) const = default;
  bool open() const { return static_cast<bool>(failing_since); }
  auto stamps() { return std::array{&failing_since, &ok_since, &announced_at, &said_at, &recovered_at}; }
};

struct Sighting {
  Verdict verdict = Verdict::ok;
  Time at;  // Hold times run on this clock, and the caps on messages on `now`.
  Severity severity = Severity::critical;
  bool permanent = false;
  bool fresh = true;  // False when nothing was seen, and only time has passed.
};

// What stands between an alert and its people.
struct Gate {
  std::optional<Hold> hold;
  bool undecided = false;  // What it depends on may be about to turn ON.
};

struct Decision {
  EventType type;
  std::optional<Hold> held;      // It goes in the history and nowhere else.
  std::optional<Hold> released;  // It comes now because this ended.
  std::optional<int> step;       // The escalation step that it is.
};

Sighting sighting_of(const Observation& observation, const Policy& policy, Time now);

std::optional<Decision> step(AlertState& state, const Sighting& sighting, const Policy& policy, Time now,
                             const Gate& gate = {});

void turn_off(AlertState& state, Time at);

// When each of these falls due, if the verdict stays as it is.
std::optional<Time> fires_at(const AlertState& state, const Policy& policy);
std::optional<Time> recovers_at(const AlertState& state, const Policy& policy);
std::optional<Time> reminds_at(const AlertState& state, const Policy& policy);
std::optional<Time> escalates_at(const AlertState& state, const Policy& policy);

}  // namespace barkonce
