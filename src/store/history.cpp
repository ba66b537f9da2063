#include "barkonce/store/history.hpp"

#include <fmt/format.h>

#include "tables.hpp"

namespace barkonce {
namespace {

void read_events(Database& database, const Visitor& visit, std::string_view clauses, const auto&... values) {
  const auto with_deliveries = [&](Event event) {
    auto deliveries = select<Delivery>(database, "WHERE event = ?", event.sequence);
    visit({std::move(event), std::move(deliveries)});
  };
  each_row<Event>(database, with_deliveries, clauses, values...);
}

void read_undelivered(Database& database, std::string_view which, const Visitor& visit,
                      std::int64_t newest = -1) {
  constexpr auto clauses =
      "WHERE sequence IN (SELECT event FROM undelivered WHERE {} ORDER BY event DESC LIMIT ?) ORDER BY "
      "sequence";
  read_events(database, visit, fmt::format(clauses, which), newest);
}

}  // namespace

void read_history(Database& database, const HistoryFilter& filter, const Visitor& visit) {
  // Whatever a glob begins with narrows the search by the index of alerts.
  const std::string prefix =
      filter.exact ? filter.glob : filter.glob.substr(0, filter.glob.find_first_of("*?[\\"));
  std::string where = "at >= ?1 AND at <= ?2";
  if (!filter.glob.empty()) {
    where += prefix == filter.glob ? " AND alert = ?3" : " AND glob_match(?3, alert)";
    if (!prefix.empty() && prefix != filter.glob) where += " AND alert >= ?4 AND alert < ?4 || x'ff'";
  }
  if (filter.newest) where += " AND (at, sequence) <= (SELECT at, sequence FROM events WHERE sequence = ?7)";
  std::vector<std::string_view> types;
  std::ranges::transform(filter.types, std::back_inserter(types), name_of<EventType>);
  if (!types.empty()) where += fmt::format(" AND type IN ('{}')", fmt::join(types, "','"));
  if (!filter.words.empty())
    where +=
        " AND instr(lower(alert || ' ' || summary || ' ' || ifnull(cause_line, '') || ' ' || note), "
        "lower(?5))";

  std::string clauses =
      fmt::format("INDEXED BY events_by_{} WHERE {}", prefix.empty() ? "time" : "alert", where);
  if (filter.limit) {
    clauses = fmt::format(
        "WHERE sequence IN (SELECT sequence FROM events {} ORDER BY at DESC, sequence DESC LIMIT ?6)",
        clauses);
  }
  read_events(database, visit, clauses + " ORDER BY at, sequence", filter.since.value_or(Time::min()),
              filter.until.value_or(Time::max()), filter.glob, prefix, filter.words, filter.limit,
              filter.newest);
}

void read_live(Database& database, const Visitor& visit) {
  read_undelivered(database, "state != 'dead' OR retry_on_recovery", visit);
}

void read_live_of(Database& database, const std::vector<std::string>& alerts, std::int64_t oldest,
                  const Visitor& visit) {
  constexpr auto live = "SELECT event FROM undelivered WHERE state != 'dead' OR retry_on_recovery";
  constexpr auto clauses = R"(
      WHERE sequence IN ({0}) AND +alert IN (
        SELECT value FROM json_each(?)
        UNION SELECT alert FROM events WHERE sequence IN ({0} ORDER BY event LIMIT ?))
      ORDER BY sequence)";
  read_events(database, visit, fmt::format(clauses, live), dump(alerts), oldest);
}

void read_dead(Database& database, const Visitor& visit, std::int64_t newest) {
  read_undelivered(database, "state = 'dead'", visit, newest);
}

std::map<std::string, Undelivered> count_undelivered(Database& database) {
  std::map<std::string, Undelivered> counts;
  Query query(database,
              "SELECT route, sum(state != 'dead'), sum(state = 'dead') FROM undelivered GROUP BY route");
  for (std::string route; query.next();) {
    query.read(route);
    query.read(counts[route].waiting, counts[route].dead);
  }
  return counts;
}

std::optional<Event> recovery_of(Database& database, const Event& event) {
  auto found = select<Event>(database, "WHERE firing_id = ? AND type = 'recovered'", event.firing_id);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::vector<ChannelOutcome> outcomes_of(const EventWithDeliveries& entry) {
  std::vector<ChannelOutcome> outcomes;
  const auto on = [&](const std::string& channel) -> ChannelOutcome& {
    const auto found = std::ranges::find(outcomes, channel, &ChannelOutcome::channel);
    return found != outcomes.end()
               ? *found
               : outcomes.emplace_back(ChannelOutcome{.channel = channel, .state = "failed"});
  };
  for (const Delivery& delivery : entry.deliveries) {
    for (const Attempt& attempt : delivery.attempts) {
      ++on(attempt.channel).attempts;
      on(attempt.channel).why = attempt.error;
    }
    // If another route got there first, the channel that this delivery last tried has still failed.
    if (delivery.reason == Reason::other_route && !delivery.attempts.empty()) continue;
    ChannelOutcome& last = on(delivery.channel());
    if (last.state == name_of(DeliveryState::delivered)) continue;
    last.state = name_of(delivery.pending() ? DeliveryState::waiting : delivery.state);
    if (last.why.empty() || delivery.state == DeliveryState::superseded) last.why = delivery.reason_text();
  }
  return outcomes;
}

Json history_json(const EventWithDeliveries& entry) {
  Json json = public_json(entry.event);
  json["held"] = entry.event.suppressed_by;
  Json& deliveries = json["deliveries"] = Json::array();
  for (const ChannelOutcome& outcome : outcomes_of(entry)) {
    deliveries.push_back(
        {{"channel", outcome.channel}, {"state", outcome.state}, {"attempts", outcome.attempts}});
    if (!outcome.why.empty()) deliveries.back()["why"] = outcome.why;
  }
  return json;
}

Json attempts_json(const std::vector<Attempt>& attempts) {
  Json rows = Json::array();
  for (const Attempt& attempt : attempts) {
    rows.push_back({{"at", rfc3339(attempt.at)},
                    {"channel", attempt.channel},
                    {"class", attempt.result ? name_of(*attempt.result) : "unknown"},
                    {"status", attempt.status != 0 ? Json(attempt.status) : Json()},
                    {"error", attempt.error}});
  }
  return rows;
}

Json delivery_json(const Event& event, const Delivery& delivery) {
  return {{"id", event.id},
          {"alert", event.alert},
          {"channel", delivery.channel()},
          {"type", event.type},
          {"at", rfc3339(event.at)},
          {"summary", event.finding->summary},
          {"reason", delivery.reason_text()},
          {"attempts", attempts_json(delivery.attempts)}};
}

}  // namespace barkonce
