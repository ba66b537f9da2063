#include "barkonce/engine/suppressor.hpp"

namespace barkonce {
namespace {

constexpr Duration parent_may_lag = 1min;  // A parent can be observed failing this long after its child.

}  // namespace

std::optional<Suppression> Suppressor::muted(const Alert& alert, Time now) const {
  std::optional<Suppression> longest;
  const auto consider = [&](SuppressionKind kind, const std::string& by, Time until) {
    if (!longest || longest->until < until) longest = {kind, by, until};
  };
  const Labels labels = silences_.by_id().empty() ? Labels{} : alert.labels();
  if (const Silence* silence = silences_.longest(alert.key, labels, now))
    consider(SuppressionKind::silence, silence->id, silence->ends);
  for (const Maintenance& window : rules_.maintenance) {
    if (!window.covers(alert)) continue;
    if (const auto span = window.next(now); span.starts <= now)
      consider(SuppressionKind::maintenance, window.name, span.ends);
  }
  return longest;
}

std::optional<Suppression> Suppressor::suppression(const Alert& alert, Time now) const {
  if (auto muting = muted(alert, now)) return muting;
  if (const Alert* parent = inhibitor_.firing_parent(alert))
    return Suppression{SuppressionKind::dependency, parent->key};
  if (alert.state.acked) return Suppression{SuppressionKind::ack};
  return std::nullopt;
}

std::optional<Suppression> Suppressor::past_suppression(const Alert& alert, Time at) const {
  const Alert* parent = inhibitor_.firing_parent(alert);
  const bool parent_failed_later = parent != nullptr && parent->state.failing_since > at + parent_may_lag;
  return parent_failed_later ? muted(alert, at) : suppression(alert, at);
}

}  // namespace barkonce
