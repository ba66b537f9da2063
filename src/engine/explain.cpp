#include "barkonce/engine/explain.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace barkonce {
namespace {

std::string suppression_text(const Suppression& suppression) {
  switch (suppression.kind) {
    case SuppressionKind::silence:
      return fmt::format("The silence {} holds it until {}.", suppression.by, local_time(*suppression.until));
    case SuppressionKind::maintenance:
      return fmt::format("The maintenance window {} holds it until {}.", suppression.by,
                         local_time(*suppression.until));
    case SuppressionKind::dependency:
      return fmt::format("It is held because it depends on {}, which is ON.", suppression.by);
    case SuppressionKind::ack:
      break;
  }
  return "It is acknowledged, which holds reminders and escalation.";
}

std::string rule_applied(const Alert& alert, const Policy& policy) {
  const AlertState& state = alert.state;
  if (state.verdict == Verdict::unknown) {
    return fmt::format("Its check cannot see, which leaves it {}. After unknown_after ({}) that raises {}{}.",
                       state.on ? "ON" : "OFF", format_duration(policy.unknown_after), own::failed_check,
                       alert.check());
  }
  if (!state.open()) {
    return state.recovered_at ? fmt::format("It recovered at {}, so there is nothing to tell.",
                                            local_time(*state.recovered_at))
                              : "It is ok and has not been ON, so there is nothing to tell.";
  }
  std::string text = fmt::format("It began failing at {}", local_time(*state.failing_since));
  if (!state.on) {
    return text + fmt::format(", and turns ON after fire_after ({}){}.", format_duration(policy.fire_after),
                              policy.depends_on.empty() ? "" : " and a look at what it depends on");
  }
  text += state.first_notified_at
              ? fmt::format(" and was announced at {}.", local_time(*state.first_notified_at))
              : " and is ON, but nobody has been told.";
  if (state.flapping) text += " It is flapping: it came back within flap_window of its last recovery.";
  if (alert.stop.keeps_service_down()) text += " barkonce stopped the service, and it has not run since.";
  if (const auto off = recovers_at(state, policy)) {
    text += fmt::format(" It is ok now, and turns OFF at {} ({}).", local_time(*off),
                        state.flapping ? "flap_window" : "recover_after");
  } else if (state.last_notified_at) {
    text += policy.repeat
                ? fmt::format(" Reminders are capped by repeat ({}).", format_duration(*policy.repeat))
                : " Its repeat is never, so there are no reminders.";
  }
  return text;
}

std::optional<Time> next_message(const Alert& alert, const Policy& policy,
                                 const std::optional<Suppression>& suppression, Time now) {
  const AlertState& state = alert.state;
  if (state.verdict == Verdict::ok && policy.notify_recovery && state.first_notified_at)
    return recovers_at(state, policy);
  if (state.verdict != Verdict::failing || state.acked || (suppression && !suppression->until))
    return std::nullopt;
  std::optional<Time> next = !state.on                 ? fires_at(state, policy)
                             : state.first_notified_at ? reminds_at(state, policy)
                                                       : now;
  if (const auto step = escalates_at(state, policy); step && (!next || *step < *next)) next = step;
  return next ? std::max({*next, now, suppression ? *suppression->until : now}) : next;
}

}  // namespace

std::string summary_of(const Alert& alert) {
  const Finding& finding = *alert.finding;
  if (alert.state.verdict == Verdict::unknown) return alert.check_error;
  if (alert.state.verdict == Verdict::failing) return finding.summary;
  if (alert.state.on) return "ok again, recovering from: " + finding.summary;
  // The finding of a host's heartbeat describes its absence.
  return alert.source == Source::expected || finding.summary.empty() ? "ok" : finding.summary;
}

Explanation explain(const Engine& engine, const Alert& alert, Time now) {
  const Policy& policy = engine.rules().policy(alert.key);
  const auto suppression = engine.suppression(alert, now);
  Explanation explanation{
      .observed = fmt::format("Last seen {} at {}: {}", name_of(alert.state.verdict),
                              local_time(alert.observed_at), summary_of(alert)),
      .reason = rule_applied(alert, policy) + (suppression ? " " + suppression_text(*suppression) : ""),
      .next_message = next_message(alert, policy, suppression, now)};
  if (explanation.next_message) {
    const bool on_report = alert.source == Source::reported &&
                           explanation.next_message >= reminds_at(alert.state, policy) &&
                           alert.state.first_notified_at && !alert.state.suppressed_by &&
                           alert.state.verdict == Verdict::failing;
    explanation.next =
        fmt::format("The next message is due at {}, {}.", local_time(*explanation.next_message),
                    on_report ? "with the first failure reported from then on" : "if nothing changes");
  } else if (suppression && suppression->kind == SuppressionKind::dependency && alert.state.open()) {
    explanation.next = fmt::format("It pages if it is still failing when {} has recovered.", suppression->by);
  } else {
    explanation.next = "No message is due.";
  }
  return explanation;
}

}  // namespace barkonce
