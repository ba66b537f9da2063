#include "barkonce/engine/rules.hpp"

namespace barkonce {
namespace {

bool reached(std::optional<Time> due, Time now) { return due && now >= *due; }

std::optional<Decision> see_ok(AlertState& state, const Policy& policy, Time at, Time now) {
  if (!state.on) {
    state.failing_since.reset();
    return std::nullopt;
  }
  if (!state.ok_since) state.ok_since = at;
  if (at - *state.ok_since >= policy.recover_after) state.acked = false;
  if (!reached(recovers_at(state, policy), at)) return std::nullopt;
  // A log that is read late shows when the calm had lasted long enough.
  turn_off(state, at < now ? *recovers_at(state, policy) : at);
  return Decision{.type = EventType::recovered};
}

// The message that an alert owes, which was ON and failing at that time.
std::optional<Decision> owed(const AlertState& state, const Policy& policy, bool fresh, Time at) {
  if (!state.announced_at) return Decision{.type = EventType::firing};
  if (state.severity > state.told_severity || (state.permanent && !state.told_permanent)) {
    return Decision{.type = EventType::escalated};
  }
  if (reached(escalates_at(state, policy), at)) {
    return Decision{.type = EventType::escalated, .step = state.steps_taken};
  }
  if ((fresh || state.withheld) && reached(reminds_at(state, policy), at)) {
    return Decision{.type = EventType::reminder};
  }
  return std::nullopt;
}

void say(AlertState& state, Decision& decision, Time now) {
  decision.released = std::exchange(state.withheld, std::nullopt);
  if (!state.announced_at) state.announced_at = now;
  state.said_at = now;
  state.told_severity = std::max(state.told_severity, state.severity);
  state.told_permanent = state.told_permanent || state.permanent;
  if (decision.step) ++state.steps_taken;
}

std::optional<Decision> see_failing(AlertState& state, const Sighting& sighting, const Policy& policy,
                                    Time now, const Gate& gate) {
  state.ok_since.reset();
  state.severity = sighting.severity;
  state.permanent = sighting.permanent;
  if (!state.failing_since) state.failing_since = sighting.at;
  if (gate.undecided && !state.announced_at) return std::nullopt;
  if (!state.on) {
    if (!reached(fires_at(state, policy), sighting.at)) return std::nullopt;
    state.on = true;
    state.flapping = state.recovered_at && sighting.at - *state.recovered_at < policy.flap_window;
  }

  auto decision = owed(state, policy, sighting.fresh, sighting.at);
  const auto hold = gate.hold ? gate.hold : state.acked ? std::optional(Hold::ack) : std::nullopt;
  if (!decision) {
    if (!hold) state.withheld.reset();
    return std::nullopt;
  }
  decision->held = hold;
  if (!decision->held) {
    say(state, *decision, now);
  } else if (std::exchange(state.withheld, decision->held)) {
    return std::nullopt;  // The history already has one held message for this stretch.
  }
  return decision;
}

}  // namespace

Sighting sighting_of(const Observation& observation, const Policy& policy, Time now) {
  const auto& cause = observation.finding.cause;
  return {.verdict = observation.verdict,
          .at = std::min(observation.at.value_or(now), now),
          .severity = observation.severity.value_or(policy.severity),
          .permanent = cause && cause->kind == CauseClass::permanent};
}

std::optional<Decision> step(AlertState& state, const Sighting& sighting, const Policy& policy, Time now,
                             const Gate& gate) {
  // A stamp in the future means that the clock was set back. Left alone, it would mute the alert.
  for (auto* stamp : state.stamps()) {
    if (*stamp > now) *stamp = now;
  }
  state.seen = sighting.verdict;
  if (sighting.verdict == Verdict::ok) return see_ok(state, policy, sighting.at, now);
  if (sighting.verdict == Verdict::failing) return see_failing(state, sighting, policy, now, gate);
  state.ok_since.reset();  // Not being able to look is no recovery.
  return std::nullopt;
}

void turn_off(AlertState& state, Time at) { state = {.severity = state.severity, .recovered_at = at}; }

std::optional<Time> fires_at(const AlertState& state, const Policy& policy) {
  if (state.on || !state.failing_since) return std::nullopt;
  return *state.failing_since + policy.fire_after;
}

std::optional<Time> recovers_at(const AlertState& state, const Policy& policy) {
  if (!state.ok_since) return std::nullopt;
  return *state.ok_since + std::max(policy.recover_after, state.flapping ? policy.flap_window : 0ms);
}

std::optional<Time> reminds_at(const AlertState& state, const Policy& policy) {
  if (!state.said_at || !policy.repeat) return std::nullopt;
  return *state.said_at + *policy.repeat;
}

std::optional<Time> escalates_at(const AlertState& state, const Policy& policy) {
  if (!state.announced_at || state.acked || state.steps_taken >= std::ssize(policy.escalate))
    return std::nullopt;
  return *state.announced_at + policy.escalate[state.steps_taken].after;
}

}  // namespace barkonce
