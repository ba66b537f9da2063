#include "copy.hpp"

#include <fmt/format.h>

#include "barkonce/model/digest.hpp"
#include "barkonce/store/state.hpp"
#include "delivery_log.hpp"
#include "documents.hpp"
#include "query.hpp"

namespace barkonce {
namespace {

constexpr const char* last_event = "SELECT max(sequence) FROM events";
constexpr const char* last_alert = "SELECT max(row) FROM alerts";

// False if reading stopped at an error.
bool copy_rows(Database& from, Database& to, std::string_view table, const std::string& clauses) {
  bool reading = true;
  try {
    for (Query rows(from, fmt::format("SELECT * FROM {} {}", table, clauses)); rows.next(); reading = true) {
      reading = false;
      Query(to, upsert(table, rows.columns())).run_with_row_of(rows);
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
  copy.execute("DELETE FROM parcels WHERE event NOT IN (SELECT sequence FROM events)");
  try {
    load_state(copy);
    return whole;
  } catch (const DamagedDatabase&) {
    copy.execute(R"(
        DELETE FROM alerts;
        DELETE FROM notes;
        DELETE FROM parcels WHERE event IN (SELECT event FROM undelivered))");
    return false;
  }
}

bool continues(Database& spare, Database& database) {
  return ask<std::optional<std::int64_t>>(spare,
                                          "SELECT value FROM notes WHERE kind = 'spare' AND key = 'after'") ==
         ask<std::int64_t>(database, last_event);
}

// A spare that began empty has used the database's numbers for other rows.
void renumber(Database& spare, Database& database) {
  spare.execute(fmt::format(R"(
      UPDATE events SET sequence = -sequence, incident = iif(incident > 0, incident + {0}, 0);
      UPDATE events SET sequence = {0} - sequence;
      UPDATE parcels SET event = -event;
      UPDATE parcels SET event = {0} - event;
      UPDATE alerts SET row = -row, incident = iif(incident > 0, incident + {0}, 0);
      UPDATE alerts SET row = {1} - row;
      UPDATE notes SET key = -key WHERE kind = 'audience';
      UPDATE notes SET key = {0} - key WHERE kind = 'audience')",
                            ask<std::int64_t>(database, last_event), ask<std::int64_t>(database, last_alert))
                    .c_str());
}

}  // namespace

bool copy_all(Database& from, Database& to) {
  bool whole = true;
  Transaction transaction(to, Transaction::Kind::write);
  for (const char* table : {"alerts", "notes", "events", "parcels", "jobs", "job_letters"})
    whole &= copy_table(from, to, table);
  enter_deliveries(from, to);
  transaction.commit();
  return finish_copy(to, whole);
}

bool copy_live_state(Database& from, Database& to) {
  Transaction transaction(to, Transaction::Kind::write);
  bool whole = copy_table(from, to, "alerts");
  whole &= copy_table(from, to, "notes", "WHERE kind != 'job_breaker'");
  whole &= copy_table(from, to, "events", "WHERE sequence IN (SELECT event FROM undelivered)");
  whole &= copy_table(from, to, "events", fmt::format("WHERE sequence = ({})", last_event));
  whole &= copy_table(from, to, "parcels", "WHERE event IN (SELECT event FROM undelivered)");
  enter_deliveries(from, to);
  transaction.commit();
  return finish_copy(to, whole);
}

void label_spare(Database& spare, bool continues) {
  write_note(spare, "spare", "id", random_hex(16));
  write_note(spare, "spare", "after",
             continues ? std::optional(std::to_string(ask<std::int64_t>(spare, last_event))) : std::nullopt);
}

bool merges_as_it_is(Database& spare, Database& database) {
  return continues(spare, database) ||
         (ask<std::int64_t>(database, last_event) == 0 && ask<std::int64_t>(database, last_alert) == 0);
}

void merge_spare(Database& spare, Database& database) {
  constexpr const char* spare_id = "SELECT value FROM notes WHERE kind = 'spare' AND key = 'id'";
  if (DeliveryLog(spare).exists()) commit(spare, {});
  Transaction transaction(database, Transaction::Kind::write);
  if (ask<std::string>(database, spare_id) == ask<std::string>(spare, spare_id)) return;
  const Transaction never_committed(spare, Transaction::Kind::write);
  if (continues(spare, database)) {
    database.execute("DELETE FROM alerts; DELETE FROM notes WHERE kind != 'job_breaker'");
  } else {
    renumber(spare, database);
  }
  for (const char* table : {"alerts", "notes", "events", "parcels"}) copy_table(spare, database, table);
  database.execute("DELETE FROM alerts WHERE row NOT IN (SELECT max(row) FROM alerts GROUP BY key)");
  transaction.commit();
}

}  // namespace barkonce
