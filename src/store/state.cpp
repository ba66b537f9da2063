#include "barkonce/store/state.hpp"

#include "barkonce/store/history.hpp"
#include "delivery_log.hpp"
#include "tables.hpp"

namespace barkonce {
namespace {

constexpr std::size_t always_loaded = 2000;  // Alerts, and likewise undelivered events.

// Stores the values of a map as rows, and deletes the row of each value that is unset.
template <class Row>
void write_map(Database& database, const auto& changes) {
  for (const auto& [key, value] : changes) {
    if (value) {
      upsert(database, Row{key, *value});
    } else {
      Query(database, fmt::format("DELETE FROM {} WHERE {} = ?", table_of<Row>, column_names<Row>().front()))
          .run(key);
    }
  }
}

template <class Row, class Map>
void read_map(Database& database, Map& map, std::string_view clauses = "", const auto&... values) {
  for (auto& [key, value] : select<Row>(database, clauses, values...)) map[key] = std::move(value);
}

void write(Database& database, const Engine::Changes& changes) {
  for (const auto id : changes.alerts.deleted) Query(database, "DELETE FROM alerts WHERE id = ?").run(id);
  for (const Alert& alert : changes.alerts.saved) upsert(database, alert);
  for (const Silence& silence : changes.silences.saved) upsert(database, silence);
  for (const auto& id : changes.silences.deleted)
    Query(database, "DELETE FROM silences WHERE id = ?").run(id);
}

void write(Database& database, const Outbox::Changes& changes) {
  for (const auto& event : changes.events) upsert(database, *event);
  for (const auto& [key, delivery] : changes.deliveries) upsert(database, delivery);
  write_map<NotifiedRow>(database, changes.notified);
  write_map<ChannelRow>(database, changes.health);
  if (changes.new_dead_letters)
    Query(database, "INSERT OR REPLACE INTO properties VALUES ('new_dead_letters', ?)")
        .run(changes.new_dead_letters);
}

Engine::Saved engine_with(Database& database, std::vector<Alert> alerts) {
  return {.alerts = {std::move(alerts), ask<std::int64_t>(database, "SELECT max(id) FROM alerts")},
          .silences = select<Silence>(database),
          .last_sequence = ask<std::int64_t>(database, "SELECT max(sequence) FROM events")};
}

// Loads the alerts in scope with their undelivered events, and the events of the alerts that have waited
// longest. An alert's events are loaded all or not at all, which keeps them in order.
void load_scope(Database& database, const ReportScope& scope, State& state) {
  constexpr const char* in_scope = R"(
      WHERE source = 'reported' OR key = ?1 OR (?2 != '[]' AND
        substr(key, 1, instr(key || '/', '/') - 1) IN (SELECT value FROM json_each(?2))))";
  state.engine = engine_with(database, select<Alert>(database, in_scope, scope.key, dump(scope.parents)));

  std::vector<std::string> keys;
  std::vector<std::int64_t> firings;
  for (const Alert& alert : state.engine.alerts.alerts) {
    keys.push_back(alert.key);
    firings.push_back(alert.firing_id);
  }
  read_live_of(database, keys, always_loaded, [&](EventWithDeliveries live) {
    firings.push_back(live.event.firing_id);
    state.outbox.events.push_back(std::move(live));
  });
  read_map<NotifiedRow>(database, state.outbox.notified,
                        "WHERE firing_id IN (SELECT value FROM json_each(?))", dump(firings));
}

}  // namespace

Engine::Saved load_engine(Database& database) { return engine_with(database, select<Alert>(database)); }

std::optional<Alert> load_reported_alert(Database& database, const std::string& key) {
  auto found = select<Alert>(database, "WHERE key = ? AND source = 'reported'", key);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::map<std::string, ChannelHealth> load_health(Database& database) {
  std::map<std::string, ChannelHealth> health;
  read_map<ChannelRow>(database, health);
  return health;
}

State load_state(Database& database, const std::optional<ReportScope>& scope) {
  if (DeliveryLog(database).exists()) commit(database, {});
  const Transaction snapshot(database, Transaction::Kind::read);
  State state{.outbox = {.health = load_health(database)}};
  read_map<CheckpointRow>(database, state.checkpoints);
  state.outbox.new_dead_letters =
      ask<int>(database, "SELECT value FROM properties WHERE name = 'new_dead_letters'");
  if (const auto all = scope ? ask<std::size_t>(database, "SELECT count(*) FROM alerts") : 0;
      all > always_loaded) {
    load_scope(database, *scope, state);
    state.engine.alerts.not_loaded = all - state.engine.alerts.alerts.size();
  } else {
    state.engine = load_engine(database);
    read_live(database, [&](EventWithDeliveries live) { state.outbox.events.push_back(std::move(live)); });
    read_map<NotifiedRow>(database, state.outbox.notified);
  }
  return state;
}

void commit(Database& database, const Batch& batch) {
  DeliveryLog log(database);
  if (log.append(batch)) return;
  Transaction transaction(database, Transaction::Kind::write);
  const bool replayed =
      log.replay(database, [&](const Outbox::Changes& delivered) { write(database, delivered); });
  write(database, batch.engine);
  write(database, batch.outbox);
  write_map<CheckpointRow>(database, batch.checkpoints);
  transaction.commit();
  if (replayed) log.remove();
}

void copy_delivery_log(Database& source, Database& copy) {
  DeliveryLog(source).replay(copy, [&](const Outbox::Changes& delivered) { write(copy, delivered); });
}

bool prune(Database& database, Time cutoff) {
  constexpr std::int64_t step = 1000;
  std::vector<std::int64_t> old;
  {
    Query query(database, R"(
        SELECT sequence FROM events WHERE at < ?
          AND NOT EXISTS (SELECT 1 FROM undelivered WHERE event = sequence)
          AND NOT EXISTS (SELECT 1 FROM alerts WHERE is_on AND alerts.firing_id = events.firing_id)
        LIMIT ?)");
    for (query.with(cutoff, step); query.next();) query.read(old.emplace_back());
  }
  if (old.empty()) {
    database.empty_log();
    return false;
  }

  Transaction transaction(database, Transaction::Kind::write);
  for (const auto sequence : old) {
    Query(database, "DELETE FROM events WHERE sequence = ?").run(sequence);
    Query(database, "DELETE FROM deliveries WHERE event = ?").run(sequence);
  }
  transaction.commit();
  return true;
}

}  // namespace barkonce
