#include "barkonce/runtime/status.hpp"

#include "barkonce/engine/explain.hpp"
#include "barkonce/model/json.hpp"

namespace barkonce {

std::vector<StatusRow> status_rows(const Alerts& alerts, Time now) {
  std::vector<StatusRow> rows;
  for (const Alert* alert : alerts.all()) {
    const auto holding = alerts.holding(*alert, now);
    const bool held = holding && (alert->state.open() || holding->until);
    rows.push_back({alert->key, std::string(alert->status()), alert->since, summary_of(*alert),
                    alert->state.severity, alert->state.on, alert->state.flapping,
                    held ? std::optional(holding->hold) : std::nullopt});
  }
  // A check with several subjects has no row of its own, but its blindness must show at once.
  for (const auto& [check, policy] : alerts.rules().checks) {
    const Alert* blindness = alerts.find(std::string(own::blind_check) + check);
    if (blindness == nullptr || blindness->state.seen != Verdict::failing || alerts.find(check) != nullptr)
      continue;
    rows.push_back({check, "unknown", blindness->since, blindness->finding().detail, policy.severity});
  }
  std::ranges::stable_sort(rows, {}, &StatusRow::alert);
  return rows;
}

Json status_json(const StatusRow& row) {
  return {{"alert", row.alert},          {"state", row.state},
          {"since", rfc3339(row.since)}, {"summary", row.summary},
          {"flapping", row.flapping},    {"held", row.held},
          {"severity", row.severity},    {"on", row.on}};
}

Json health_json(const std::string& channel, const ChannelHealth& health, Time now) {
  const auto stamp = [](std::optional<Time> time) { return time ? Json(rfc3339(*time)) : Json(); };
  const auto until = std::max(health.halted_until, health.breaker.open_until);
  return {{"channel", channel},
          {"state", health.state(now)},
          {"until", stamp(until > now ? until : std::nullopt)},
          {"last_delivery", stamp(health.delivered_at)},
          {"error", health.error.empty() ? Json() : Json(health.error)}};
}

}  // namespace barkonce
