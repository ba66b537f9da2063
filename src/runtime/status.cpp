#include "barkonce/runtime/status.hpp"

#include "barkonce/engine/explain.hpp"
#include "barkonce/model/json.hpp"

namespace barkonce {

std::vector<StatusRow> status_rows(const Engine& engine, Time now) {
  std::vector<StatusRow> rows;
  for (const Alert* alert : engine.alerts().all()) {
    const auto suppression = engine.suppression(*alert, now);
    const bool shown = suppression && (alert->state.open() || suppression->until);
    rows.push_back({alert->key, std::string(alert->status()), alert->since, summary_of(*alert),
                    alert->state.severity, alert->state.on, alert->state.flapping,
                    shown ? std::optional(suppression->kind) : std::nullopt});
  }
  // A check with several subjects has no row of its own, but its failure must show at once.
  for (const auto& [check, policy] : engine.rules().checks) {
    const Alert* check_failure = engine.alerts().find(std::string(own::failed_check) + check);
    if (check_failure == nullptr || check_failure->state.verdict != Verdict::failing ||
        engine.alerts().find(check) != nullptr)
      continue;
    rows.push_back({check, "unknown", check_failure->since, check_failure->finding->detail, policy.severity});
  }
  std::ranges::stable_sort(rows, {}, &StatusRow::alert);
  return rows;
}

Json status_json(const StatusRow& row) {
  return {{"alert", row.alert},          {"state", row.state},
          {"since", rfc3339(row.since)}, {"summary", row.summary},
          {"flapping", row.flapping},    {"held", row.suppressed_by},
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
