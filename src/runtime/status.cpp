#include "barkonce/runtime/status.hpp"

#include "barkonce/engine/explain.hpp"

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

}  // namespace barkonce
