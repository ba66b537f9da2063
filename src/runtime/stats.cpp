#include "barkonce/runtime/stats.hpp"

#include <algorithm>
#include <map>

#include "barkonce/store/history.hpp"

namespace barkonce {
namespace {

struct RunningStats : AlertStats {
  std::optional<Time> on_since;
};

bool sent_new_message(const Delivery& delivery) {
  return delivery.state == DeliveryState::delivered && !delivery.edit;
}

void add_time_on(RunningStats& totals, Time begin, Time end, Time from, Time now, int slices) {
  begin = std::max(begin, from);
  end = std::min(end, now);
  totals.timeline.resize(slices);
  if (end < begin) return;
  totals.on += end - begin;
  const auto position = [&](Time time) { return 1.0 * slices * (time - from) / std::max(now - from, 1ms); };
  const double first = std::min(position(begin), slices - 1e-6);
  const double last = std::max(position(end), first + 1e-7);  // The briefest incident still shows.
  for (auto slice = static_cast<int>(first); slice < slices && slice < last; ++slice) {
    totals.timeline[slice] += std::min<double>(last, slice + 1) - std::max<double>(first, slice);
  }
}

}  // namespace

Stats gather_stats(Database& database, const std::vector<Alert>& alerts, std::optional<Time> since, Time now,
                   int slices, const std::string& only_key) {
  std::map<std::string, RunningStats> by_alert;
  const auto add_event = [&](const EventWithDeliveries& entry) {
    const Event& event = entry.event;
    if (event.type == EventType::test) return;
    if (!since) since = std::min(event.since, event.at);
    RunningStats& totals = by_alert[event.alert];
    totals.observations += event.observations;
    totals.messages += std::ranges::any_of(entry.deliveries, sent_new_message) ? 1 : 0;
    if (event.type == EventType::firing && event.sequence == event.firing_id) {
      ++totals.fired;
      totals.on_since = event.ended ? event.since : event.at;
    } else if (event.type == EventType::recovered) {
      ++totals.recovered;
      totals.recovering += *event.ended - event.since;
      add_time_on(totals, std::exchange(totals.on_since, std::nullopt).value_or(*since), event.at, *since,
                  now, slices);
    }
  };
  read_history(database, {.glob = only_key, .since = since, .exact = true}, add_event);

  Stats stats{.from = since.value_or(now)};
  for (const Alert& alert : alerts) {
    if (!alert.state.on) continue;
    RunningStats& totals = by_alert[alert.key];
    totals.observations += alert.observations;
    add_time_on(totals, totals.on_since.value_or(stats.from), now, stats.from, now, slices);
  }
  for (auto& [key, totals] : by_alert) {
    totals.alert = key;
    totals.timeline.resize(slices);
    stats.alerts.push_back(std::move(totals));
  }
  std::ranges::stable_sort(stats.alerts, std::greater{}, [](const AlertStats& each) {
    return std::tuple(each.messages, each.fired, each.on);
  });
  return stats;
}

}  // namespace barkonce
