#include "barkonce/store/state.hpp"

#include "barkonce/store/history.hpp"
#include "delivery_log.hpp"
#include "documents.hpp"

namespace barkonce {
namespace {

std::map<std::string, std::string> read_notes(Database& database, std::string_view kind) {
  std::map<std::string, std::string> notes;
  Query query(database, "SELECT key, value FROM notes WHERE kind = ?");
  for (query.with(kind); query.next();) {
    std::string key;
    query.read(key);
    query.read(notes[key]);
  }
  return notes;
}

template <class T>
std::optional<std::string> document(const std::optional<T>& value) {
  return value ? std::optional(dump(Json(*value))) : std::nullopt;
}

void write(Database& database, const Alerts::Changes& changes) {
  for (const auto row : changes.forgotten_alerts)
    Query(database, "DELETE FROM alerts WHERE row = ?").run(row);
  std::vector<std::pair<const Alert*, Alert::Words>> worded;
  worded.reserve(changes.alerts.size());
  for (const Alert& alert : changes.alerts) worded.emplace_back(&alert, alert.words());
  upsert_all(database, "alerts", 35, worded,
             [](const auto& row) { return alert_columns(*row.first, row.second); });
  for (const Silence& silence : changes.silences)
    write_note(database, "silence", silence.id, dump(Json(silence)));
  for (const auto& id : changes.forgotten_silences) write_note(database, "silence", id, std::nullopt);
}

void write(Database& database, const Outbox::Changes& changes) {
  upsert_all(database, "events", 23, changes.events, [](const auto& event) { return event_columns(*event); });
  upsert_all(database, "parcels", 11, changes.parcels,
             [](const auto& row) { return parcel_columns(row.second); });
  for (const auto& [id, audience] : changes.audiences)
    write_note(database, "audience", std::to_string(id), document(audience));
  for (const auto& [name, health] : changes.health) write_note(database, "channel", name, document(health));
  if (changes.new_dead_letters)
    write_note(database, "count", "new_dead_letters", document(changes.new_dead_letters));
}

Alerts::Saved read_alerts(Database& database, auto&& rows) {
  Alerts::Saved saved;
  while (rows.next()) {
    Alert& alert = saved.alerts.emplace_back();
    Alert::Words words;
    rows.read(alert_columns(alert, words));
    alert.set_words(words);
  }
  for (const auto& [id, text] : read_notes(database, "silence"))
    saved.silences.push_back(from_document<Silence>(database, text));
  saved.last_sequence = ask<std::int64_t>(database, "SELECT max(sequence) FROM events");
  saved.last_row = ask<std::int64_t>(database, "SELECT max(row) FROM alerts");
  return saved;
}

constexpr std::size_t always_loaded = 2000;  // Alerts, and likewise undelivered events.

// The alerts in scope, their undelivered events, and those of the alerts that have waited longest. An alert's
// events come all or not at all, which keeps them in order.
void load_scope(Database& database, const ReportScope& scope, State& state, const Visitor& keep) {
  Query alerts(database, R"(
      SELECT * FROM alerts WHERE source = 'reported' OR key = ?1 OR (?2 != '[]' AND
        substr(key, 1, instr(key || '/', '/') - 1) IN (SELECT value FROM json_each(?2))))");
  state.alerts = read_alerts(database, alerts.with(scope.key, dump(scope.parents)));

  std::vector<std::string> keys;
  std::set<std::int64_t> incidents;
  for (const Alert& alert : state.alerts.alerts) {
    keys.push_back(alert.key);
    incidents.insert(alert.incident);
  }
  read_live_of(database, keys, always_loaded, [&](Consignment live) {
    incidents.insert(live.event.incident);
    keep(std::move(live));
  });
  for (const auto incident : incidents) {
    Query audience(database, "SELECT value FROM notes WHERE kind = 'audience' AND key = ?");
    if (std::string text; audience.with(std::to_string(incident)).next()) {
      audience.read(text);
      state.outbox.audiences[incident] = from_document<Audience>(database, text);
    }
  }
}

}  // namespace

Alerts::Saved load_alerts(Database& database, const std::string& only_reported) {
  if (only_reported.empty()) return read_alerts(database, Query(database, "SELECT * FROM alerts"));
  Query reported(database, "SELECT * FROM alerts WHERE key = ? AND source = 'reported'");
  return read_alerts(database, reported.with(only_reported));
}

std::map<std::string, ChannelHealth> load_health(Database& database) {
  std::map<std::string, ChannelHealth> health;
  for (const auto& [name, text] : read_notes(database, "channel"))
    health[name] = from_document<ChannelHealth>(database, text);
  return health;
}

State load_state(Database& database, const std::optional<ReportScope>& scope) {
  if (DeliveryLog(database).exists()) commit(database, {});
  const Transaction snapshot(database, Transaction::Kind::read);
  State state{.outbox = {.health = load_health(database)}, .checkpoints = read_notes(database, "memory")};
  const Visitor keep = [&](const Consignment& live) {
    state.outbox.consignments.emplace_back(live, "the outbox");
  };
  if (const auto all = scope ? ask<std::size_t>(database, "SELECT count(*) FROM alerts") : 0;
      all > always_loaded) {
    load_scope(database, *scope, state, keep);
    state.alerts.left_out = all - state.alerts.alerts.size();
  } else {
    state.alerts = load_alerts(database);
    read_live(database, keep);
    for (const auto& [id, text] : read_notes(database, "audience"))
      state.outbox.audiences[from_document<std::int64_t>(database, id)] =
          from_document<Audience>(database, text);
  }
  for (const auto& [name, text] : read_notes(database, "count"))
    state.outbox.new_dead_letters = from_document<int>(database, text);
  return state;
}

std::map<std::string, std::string> load_memories(Database& database) {
  return read_notes(database, "memory");
}

void commit(Database& database, const Batch& batch) {
  DeliveryLog deliveries(database);
  if (deliveries.append(batch)) return;
  Transaction transaction(database, Transaction::Kind::write);
  const bool entered =
      deliveries.read(database, [&](const Outbox::Changes& delivered) { write(database, delivered); });
  write(database, batch.alerts);
  write(database, batch.outbox);
  for (const auto& [owner, checkpoint] : batch.checkpoints) write_note(database, "memory", owner, checkpoint);
  transaction.commit();
  if (entered) deliveries.remove();
}

void enter_deliveries(Database& source, Database& copy) {
  DeliveryLog(source).read(copy, [&](const Outbox::Changes& delivered) { write(copy, delivered); });
}

bool prune(Database& database, Time cutoff) {
  constexpr std::int64_t step = 1000;
  std::vector<std::int64_t> old;
  {
    Query query(database, R"(
        SELECT sequence FROM events WHERE at < ?
          AND NOT EXISTS (SELECT 1 FROM undelivered WHERE event = sequence)
          AND NOT EXISTS (SELECT 1 FROM alerts WHERE is_on AND alerts.incident = events.incident)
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
    Query(database, "DELETE FROM parcels WHERE event = ?").run(sequence);
  }
  transaction.commit();
  return true;
}

}  // namespace barkonce
