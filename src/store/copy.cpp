#include "copy.hpp"

#include <fmt/format.h>

#include "barkonce/model/crypto.hpp"
#include "barkonce/store/state.hpp"
#include "delivery_log.hpp"
#include "query.hpp"

namespace barkonce {
namespace {

constexpr const char* last_event = "SELECT max(sequence) FROM events";
constexpr const char* last_alert = "SELECT max(id) FROM alerts";
constexpr const char* spare_id = "SELECT value FROM properties WHERE name = 'spare_id'";

// The tables that hold only the present state, which the owner has in memory.
constexpr std::array state_tables{"alerts",      "silences",         "channels",
                                  "checkpoints", "notification_log", "properties"};

void clear_state(Database& database) {
  for (const char* table : state_tables) Query(database, fmt::format("DELETE FROM {}", table)).run();
}

// False if reading stopped at an error.
bool copy_rows(Database& from, Database& to, std::string_view table, const std::string& clauses) {
  bool reading = true;
  try {
    for (Query rows(from, fmt::format("SELECT * FROM {} {}", table, clauses)); rows.next(); reading = true) {
      reading = false;
      rows.copy_row(to, table);
    }
    return true;
  } catch (const StoreError&) {
    if (!reading) throw;
    return false;
  }
}

// Reading from both ends gets the rows on either side of a damaged page.
bool copy_table(Database& from, Database& to, std::string_view table, const std::string& where = "") {
  if (copy_rows(from, to, table, where)) return true;
  copy_rows(from, to, table, where + " ORDER BY 1 DESC");
  return false;
}

// What was copied from a damaged file must not keep the copy from being used.
bool finish_copy(Database& copy, bool whole) {
  copy.execute("DELETE FROM deliveries WHERE event NOT IN (SELECT sequence FROM events)");
  try {
    load_state(copy);
    return whole;
  } catch (const DamagedDatabase&) {
    clear_state(copy);
    copy.execute("DELETE FROM deliveries WHERE event IN (SELECT event FROM undelivered)");
    return false;
  }
}

bool continues(Database& spare, Database& database) {
  return ask<std::optional<std::int64_t>>(
             spare, "SELECT value FROM properties WHERE name = 'spare_follows_event'") ==
         ask<std::int64_t>(database, last_event);
}

// A spare that began empty has used the database's numbers for other rows.
void renumber(Database& spare, Database& database) {
  spare.execute(fmt::format(R"(
      UPDATE events SET sequence = -sequence, firing_id = iif(firing_id > 0, firing_id + {0}, 0);
      UPDATE events SET sequence = {0} - sequence;
      UPDATE deliveries SET event = -event;
      UPDATE deliveries SET event = {0} - event;
      UPDATE alerts SET id = -id, firing_id = iif(firing_id > 0, firing_id + {0}, 0);
      UPDATE alerts SET id = {1} - id;
      UPDATE notification_log SET firing_id = -firing_id;
      UPDATE notification_log SET firing_id = {0} - firing_id)",
                            ask<std::int64_t>(database, last_event), ask<std::int64_t>(database, last_alert))
                    .c_str());
}

}  // namespace

bool copy_all(Database& from, Database& to) {
  to.migrate(from.version());
  bool whole = true;
  {
    Transaction transaction(to, Transaction::Kind::write);
    Query tables(to, "SELECT name FROM sqlite_schema WHERE type = 'table'");
    for (std::string table; tables.next();) {
      tables.read(table);
      whole &= copy_table(from, to, table);
    }
    transaction.commit();
  }
  to.migrate();
  copy_delivery_log(from, to);
  return finish_copy(to, whole);
}

bool copy_live_state(Database& from, Database& to) {
  Transaction transaction(to, Transaction::Kind::write);
  bool whole = true;
  for (const char* table : state_tables) whole &= copy_table(from, to, table);
  whole &= copy_table(from, to, "events", "WHERE sequence IN (SELECT event FROM undelivered)");
  whole &= copy_table(from, to, "events", fmt::format("WHERE sequence = ({})", last_event));
  whole &= copy_table(from, to, "deliveries", "WHERE event IN (SELECT event FROM undelivered)");
  copy_delivery_log(from, to);
  transaction.commit();
  return finish_copy(to, whole);
}

void label_spare(Database& spare, bool continues) {
  Query(spare, "INSERT OR REPLACE INTO properties VALUES ('spare_id', ?), ('spare_follows_event', ?)")
      .run(random_hex(16), continues ? std::optional(ask<std::int64_t>(spare, last_event)) : std::nullopt);
}

bool merges_as_it_is(Database& spare, Database& database) {
  return continues(spare, database) ||
         (ask<std::int64_t>(database, last_event) == 0 && ask<std::int64_t>(database, last_alert) == 0);
}

void merge_spare(Database& spare, Database& database) {
  if (DeliveryLog(spare).exists()) commit(spare, {});
  Transaction transaction(database, Transaction::Kind::write);
  if (ask<std::string>(database, spare_id) == ask<std::string>(spare, spare_id)) return;
  const Transaction never_committed(spare, Transaction::Kind::write);
  continues(spare, database) ? clear_state(database) : renumber(spare, database);
  for (const char* table : state_tables) copy_table(spare, database, table);
  for (const char* table : {"events", "deliveries"}) copy_table(spare, database, table);
  database.execute("DELETE FROM alerts WHERE id NOT IN (SELECT max(id) FROM alerts GROUP BY key)");
  transaction.commit();
}

}  // namespace barkonce
