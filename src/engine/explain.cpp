#include "barkonce/engine/explain.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace barkonce {
namespace {

std::string held_by(const Holding& holding) {
  switch (holding.hold) {
    case Hold::silence:
      return fmt::format("The silence {} holds it until {}.", holding.by, local_time(*holding.until));
    case Hold::maintenance:
      return fmt::format("The maintenance window {} holds it until {}.", holding.by,
                         local_time(*holding.until));
    case Hold::dependency:
      return fmt::format("It is held because it depends on {}, which is ON.", holding.by);
    case Hold::ack:
      break;
  }
  return "It is acknowledged, which holds reminders and escalation.";
}

std::string rule_applied(const Alert& alert, const Policy& policy) {
  const AlertState& state = alert.state;
  if (state.seen == Verdict::unknown) {
    return fmt::format("Its check cannot see, which leaves it {}. After unknown_after ({}) that raises {}{}.",
                       state.on ? "ON" : "OFF", format_duration(policy.unknown_after), own::blind_check,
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
  text += state.announced_at ? fmt::format(" and was announced at {}.", local_time(*state.announced_at))
                             : " and is ON, but nobody has been told.";
  if (state.flapping) text += " It is flapping: it came back within flap_window of its last recovery.";
  if (alert.stop.holds_service()) text += " barkonce stopped the service, and it has not run since.";
  if (const auto off = recovers_at(state, policy)) {
    text += fmt::format(" It is ok now, and turns OFF at {} ({}).", local_time(*off),
                        state.flapping ? "flap_window" : "recover_after");
  } else if (state.said_at) {
    text += policy.repeat
                ? fmt::format(" Reminders are capped by repeat ({}).", format_duration(*policy.repeat))
                : " Its repeat is never, so there are no reminders.";
  }
  return text;
}

std::optional<Time> next_message(const Alert& alert, const Policy& policy,
                                 const std::optional<Holding>& holding, Time now) {
  const AlertState& state = alert.state;
  if (state.seen == Verdict::ok && policy.notify_recovery && state.announced_at)
    return recovers_at(state, policy);
  if (state.seen != Verdict::failing || state.acked || (holding && !holding->until)) return std::nullopt;
  std::optional<Time> next = !state.on            ? fires_at(state, policy)
                             : state.announced_at ? reminds_at(state, policy)
                                                  : now;
  if (const auto step = escalates_at(state, policy); step && (!next || *step < *next)) next = step;
  return next ? std::max({*next, now, holding ? *holding->until : now}) : next;
}

}  // namespace

std::string summary_of(const Alert& alert) {
  const auto [finding, blind, extra] = alert.words();
  if (alert.state.seen == Verdict::unknown) return blind;
  if (alert.state.seen == Verdict::failing) return finding.summary;
  if (alert.state.on) return "ok again, recovering from: " + finding.summary;
  // A sign of life carries the words for its own absence.
  return alert.source == Source::expected || finding.summary.empty() ? "ok" : finding.summary;
}

Explanation explain(const Alerts& alerts, const Alert& alert, Time now) {
  const Policy& policy = alerts.rules().policy(alert.key);
  const auto holding = alerts.holding(alert, now);
  Explanation explanation{.seen = fmt::format("Last seen {} at {}: {}", name_of(alert.state.seen),
                                              local_time(alert.seen_at), summary_of(alert)),
                          .reason = rule_applied(alert, policy) + (holding ? " " + held_by(*holding) : ""),
                          .next_message = next_message(alert, policy, holding, now)};
  if (explanation.next_message) {
    const bool on_report =
        alert.source == Source::reported && explanation.next_message >= reminds_at(alert.state, policy) &&
        alert.state.announced_at && !alert.state.withheld && alert.state.seen == Verdict::failing;
    explanation.next =
        fmt::format("The next message is due at {}, {}.", local_time(*explanation.next_message),
                    on_report ? "with the first failure reported from then on" : "if nothing changes");
  } else if (holding && holding->hold == Hold::dependency && alert.state.open()) {
    explanation.next = fmt::format("It pages if it is still failing when {} has recovered.", holding->by);
  } else {
    explanation.next = "No message is due.";
  }
  return explanation;
}

}  // namespace barkonce
