#include "barkonce/engine/rules.hpp"

namespace barkonce {
namespace {

bool reached(std::optional<Time> due, Time now) { return due && now >= *due; }

std::optional<Decision> on_ok(AlertState& state, const Policy& policy, Time at, Time now) {
  if (!state.on) {
    state.failing_since.reset();
    return std::nullopt;
  }
  if (!state.ok_since) state.ok_since = at;
  if (at - *state.ok_since >= policy.recover_after) state.acked = false;
  if (!reached(recovers_at(state, policy), at)) return std::nullopt;
  // A log that is read late shows when the alert had been ok for long enough.
  turn_off(state, at < now ? *recovers_at(state, policy) : at);
  return Decision{.type = EventType::recovered};
}

// The notification that is due for an alert which was ON and failing at that time.
std::optional<Decision> due_notification(const AlertState& state, const Policy& policy, bool fresh, Time at) {
  if (!state.first_notified_at) return Decision{.type = EventType::firing};
  if (state.severity > state.notified_severity || (state.permanent && !state.notified_permanent)) {
    return Decision{.type = EventType::escalated};
  }
  if (reached(escalates_at(state, policy), at)) {
    return Decision{.type = EventType::escalated, .step = state.escalation_steps};
  }
  if ((fresh || state.suppressed_by) && reached(reminds_at(state, policy), at)) {
    return Decision{.type = EventType::reminder};
  }
  return std::nullopt;
}

void mark_notified(AlertState& state, Decision& decision, Time now) {
  decision.released = std::exchange(state.suppressed_by, std::nullopt);
  if (!state.first_notified_at) state.first_notified_at = now;
  state.last_notified_at = now;
  state.notified_severity = std::max(state.notified_severity, state.severity);
  state.notified_permanent = state.notified_permanent || state.permanent;
  if (decision.step) ++state.escalation_steps;
}

std::optional<Decision> on_failing(AlertState& state, const Sample& sample, const Policy& policy, Time now,
                                   const Gate& gate) {
  state.ok_since.reset();
  state.severity = sample.severity;
  state.permanent = sample.permanent;
  if (!state.failing_since) state.failing_since = sample.at;
  if (gate.awaits_parent && !state.first_notified_at) return std::nullopt;
  if (!state.on) {
    if (!reached(fires_at(state, policy), sample.at)) return std::nullopt;
    state.on = true;
    state.flapping = state.recovered_at && sample.at - *state.recovered_at < policy.flap_window;
  }

  auto decision = due_notification(state, policy, sample.fresh, sample.at);
  const auto suppressed_by = gate.suppressed_by ? gate.suppressed_by
                             : state.acked      ? std::optional(SuppressionKind::ack)
                                                : std::nullopt;
  if (!decision) {
    if (!suppressed_by) state.suppressed_by.reset();
    return std::nullopt;
  }
  decision->suppressed_by = suppressed_by;
  if (!decision->suppressed_by) {
    mark_notified(state, *decision, now);
  } else if (std::exchange(state.suppressed_by, decision->suppressed_by)) {
    return std::nullopt;  // The history already has a suppressed event for this period.
  }
  return decision;
}

}  // namespace

Sample sample_of(const Observation& observation, const Policy& policy, Time now) {
  const auto& cause = observation.finding.cause;
  return {.verdict = observation.verdict,
          .at = std::min(observation.at.value_or(now), now),
          .severity = observation.severity.value_or(policy.severity),
          .permanent = cause && cause->kind == CauseClass::permanent};
}

std::optional<Decision> step(AlertState& state, const Sample& sample, const Policy& policy, Time now,
                             const Gate& gate) {
  // A stamp in the future means that the clock was set back. Left alone, it would mute the alert.
  for (auto* stamp : state.stamps()) {
    if (*stamp > now) *stamp = now;
  }
  state.verdict = sample.verdict;
  if (sample.verdict == Verdict::ok) return on_ok(state, policy, sample.at, now);
  if (sample.verdict == Verdict::failing) return on_failing(state, sample, policy, now, gate);
  state.ok_since.reset();  // A check that cannot run proves no recovery.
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
  if (!state.last_notified_at || !policy.repeat) return std::nullopt;
  return *state.last_notified_at + *policy.repeat;
}

std::optional<Time> escalates_at(const AlertState& state, const Policy& policy) {
  if (!state.first_notified_at || state.acked || state.escalation_steps >= std::ssize(policy.escalate))
    return std::nullopt;
  return *state.first_notified_at + policy.escalate[state.escalation_steps].after;
}

}  // namespace barkonce
