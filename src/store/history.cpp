#include "barkonce/store/history.hpp"

#include <fmt/format.h>

#include "documents.hpp"

namespace barkonce {
namespace {

Event read_event(Query& query) {
  Event event;
  query.read(event_columns(event));
  return event;
}

void visit_events(Database& database, Query& events, const Visitor& visit) {
  Query parcels(database, "SELECT * FROM parcels WHERE event = ?");
  while (events.next()) {
    Consignment consignment{.event = read_event(events)};
    for (parcels.with(consignment.event.sequence); parcels.next();)
      parcels.read(parcel_columns(consignment.parcels.emplace_back()));
    parcels.rewind();
    visit(std::move(consignment));
  }
}

void read_undelivered(Database& database, std::string_view which, const Visitor& visit,
                      std::int64_t newest = -1) {
  Query events(database, fmt::format(R"(
      SELECT * FROM events WHERE sequence IN
        (SELECT event FROM undelivered WHERE {} ORDER BY event DESC LIMIT ?)
      ORDER BY sequence)",
                                     which));
  events.with(newest);
  visit_events(database, events, visit);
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
    where += " AND instr(lower(alert || ' ' || summary || ' ' || cause_line || ' ' || note), lower(?5))";

  const std::string source =
      prefix.empty() ? "events INDEXED BY events_by_time WHERE " + where
                     : "events INDEXED BY events_by_alert WHERE sequence >> 13 IN runs AND " + where;
  const std::string newest = fmt::format("(SELECT * FROM {} ORDER BY {}at DESC, sequence DESC LIMIT ?6)",
                                         source, prefix.empty() ? "" : "sequence >> 13 DESC, ");
  Query events(database,
               fmt::format("SELECT * FROM {} ORDER BY at, sequence", filter.limit ? newest : source));
  events.with(filter.since.value_or(Time::min()), filter.until.value_or(Time::max()), filter.glob, prefix,
              filter.words, filter.limit, filter.newest);
  visit_events(database, events, visit);
}

void read_live(Database& database, const Visitor& visit) {
  read_undelivered(database, "fate != 'dead' OR standing", visit);
}

void read_live_of(Database& database, const std::vector<std::string>& alerts, std::int64_t oldest,
                  const Visitor& visit) {
  Query events(database, R"(
      WITH live AS NOT MATERIALIZED (SELECT event FROM undelivered WHERE fate != 'dead' OR standing)
      SELECT * FROM events WHERE sequence IN live AND +alert IN (
        SELECT value FROM json_each(?)
        UNION SELECT alert FROM events WHERE sequence IN (SELECT event FROM live ORDER BY event LIMIT ?))
      ORDER BY sequence)");
  visit_events(database, events.with(dump(alerts), oldest), visit);
}

void read_dead(Database& database, const Visitor& visit, std::int64_t newest) {
  read_undelivered(database, "fate = 'dead'", visit, newest);
}

std::map<std::string, Undelivered> count_undelivered(Database& database) {
  std::map<std::string, Undelivered> counts;
  Query query(database,
              "SELECT route, sum(fate != 'dead'), sum(fate = 'dead') FROM undelivered GROUP BY route");
  for (std::string route; query.next();) {
    query.read(route);
    query.read(counts[route].waiting, counts[route].dead);
  }
  return counts;
}

std::optional<Event> recovery_of(Database& database, const Event& event) {
  Query query(database, "SELECT * FROM events WHERE incident = ? AND type = 'recovered'");
  return query.with(event.incident).next() ? std::optional(read_event(query)) : std::nullopt;
}

std::vector<Delivery> deliveries_of(const Consignment& consignment) {
  std::vector<Delivery> deliveries;
  const auto on = [&](const std::string& channel) -> Delivery& {
    const auto found = std::ranges::find(deliveries, channel, &Delivery::channel);
    return found != deliveries.end()
               ? *found
               : deliveries.emplace_back(Delivery{.channel = channel, .state = "failed"});
  };
  for (const Parcel& parcel : consignment.parcels) {
    for (const Attempt& attempt : parcel.attempts) {
      ++on(attempt.channel).attempts;
      on(attempt.channel).why = attempt.error;
    }
    // A parcel that another route overtook says nothing of the channel that it last tried.
    if (parcel.fate == Fate::superseded && !parcel.attempts.empty() &&
        parcel.remark.starts_with("it reached"))
      continue;
    Delivery& last = on(parcel.channel());
    if (last.state == name_of(Fate::delivered)) continue;
    last.state = name_of(parcel.fate == Fate::sending ? Fate::waiting : parcel.fate);
    if (last.why.empty() || parcel.fate == Fate::superseded) last.why = parcel.remark;
  }
  return deliveries;
}

Json history_json(const Consignment& consignment) {
  Json json = public_json(consignment.event);
  json["held"] = consignment.event.held;
  Json& deliveries = json["deliveries"] = Json::array();
  for (const Delivery& delivery : deliveries_of(consignment)) {
    Json& row = deliveries.emplace_back();
    row["channel"] = delivery.channel;
    row["state"] = delivery.state;
    row["attempts"] = delivery.attempts;
    if (!delivery.why.empty()) row["why"] = delivery.why;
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

Json parcel_json(const Event& event, const Parcel& parcel) {
  return {{"id", event.id},
          {"alert", event.alert},
          {"channel", parcel.channel()},
          {"type", event.type},
          {"at", rfc3339(event.at)},
          {"summary", event.finding.summary},
          {"reason", parcel.remark},
          {"attempts", attempts_json(parcel.attempts)}};
}

}  // namespace barkonce
