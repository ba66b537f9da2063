#pragma once

#include <sqlite3.h>

#include <tuple>

#include "barkonce/delivery/parcel.hpp"
#include "barkonce/store/database.hpp"

namespace barkonce {

// One use of a prepared statement. Values are bound, and columns read, in order.
class Query {
 public:
  Query(Database& database, const std::string& sql)
      : database_(database), statement_(database.prepared(sql)) {}
  Query(const Query&) = delete;
  ~Query() { sqlite3_reset(statement_); }

  template <class... Values>
  Query& with(const Values&... values) {
    (put(values), ...);
    return *this;
  }
  template <class... Values>
  void read(Values&&... values) {
    (get(values), ...);
  }
  // Inserts the row that `source` is at.
  void run_with_row_of(const Query& source);

  bool next();  // False after the last row.
  int columns() const { return sqlite3_column_count(statement_); }
  void rewind();  // Ready for new values.
  // These values outlive the run, so SQLite need not copy them.
  template <class... Values>
  void lend(const Values&... values) {
    borrowing_ = true;
    with(values...);
  }
  // To its end, and rewound.
  template <class... Values>
  void run(const Values&... values) {
    lend(values...);
    while (next()) {
    }
    rewind();
  }

 private:
  void put(std::string_view text) { put(text, borrowing_); }
  void put(std::string_view text, bool borrowed);  // A text made on the way must not be borrowed.
  void put(const std::string& text) { put(std::string_view(text)); }
  void put(const char* text) { put(std::string_view(text)); }
  void put(std::int64_t number) { sqlite3_bind_int64(statement_, ++bound_, number); }
  void put(Duration duration) { put(duration.count()); }
  void put(Time time) { put(time.time_since_epoch()); }
  void put(MaybeTime time) { put(time ? std::optional(*time) : std::nullopt); }
  void put(const Finding& finding);
  void put(const std::vector<Attempt>& attempts);
  template <class Enum>
  requires std::is_enum_v<Enum>
  void put(Enum value) { put(name_of(value)); }
  template <class T>
  void put(const std::optional<T>& value) {
    if (value) return put(*value);
    sqlite3_bind_null(statement_, ++bound_);
  }
  template <class... Values>
  void put(const std::tuple<Values...>& values) {
    std::apply([this](const auto&... each) { (this->put(each), ...); }, values);
  }

  std::string_view text();
  void get(std::string& value) { value = text(); }
  template <std::integral Number>
  void get(Number& value) {
    value = static_cast<Number>(sqlite3_column_int64(statement_, column_++));
  }
  void get(Duration& value) { value = Duration{sqlite3_column_int64(statement_, column_++)}; }
  void get(Time& value) { value = Time{Duration{sqlite3_column_int64(statement_, column_++)}}; }
  void get(MaybeTime& value);
  void get(Finding& finding);
  void get(std::vector<Attempt>& attempts);
  template <class Enum>
  requires std::is_enum_v<Enum>
  void get(Enum& value) {
    const auto known = named<Enum>(text());
    if (!known) database_.damaged("it holds a value that barkonce never writes");
    value = *known;
  }
  template <class T>
  void get(std::optional<T>& value) {
    if (sqlite3_column_type(statement_, column_) != SQLITE_NULL) return get(value.emplace());
    ++column_;
    value.reset();
  }
  template <class... Values>
  void get(std::tuple<Values...>& values) {
    std::apply([this](auto&... each) { (this->get(each), ...); }, values);
  }

  Database& database_;
  sqlite3_stmt* statement_;
  int bound_ = 0;
  int column_ = 0;
  bool borrowing_ = false;
};

// The first column of the first row, or T's default if there is none.
template <class T>
T ask(Database& database, const char* sql) {
  Query query(database, sql);
  T answer{};
  if (query.next()) query.read(answer);
  return answer;
}

// Each struct's members in the order of its table's columns, for writing and reading alike.
auto alert_columns(auto& alert, auto& words) {
  auto& state = alert.state;
  return std::tie(alert.row, alert.key, alert.source, state.seen, state.severity, state.permanent, state.on,
                  state.flapping, state.acked, state.told_permanent, state.told_severity, state.withheld,
                  state.steps_taken, state.failing_since, state.ok_since, state.announced_at, state.said_at,
                  state.recovered_at, alert.stop.phase, alert.stop.resumes, alert.stop.at, words.finding,
                  words.blind, words.extra, alert.since, alert.seen_at, alert.deadline, alert.incident,
                  alert.observations);
}

auto event_columns(auto& event) {
  return std::tie(event.sequence, event.incident, event.id, event.type, event.host, event.severity,
                  event.flapping, event.quiet, event.finding, event.note, event.since, event.at, event.ended,
                  event.next_reminder, event.held, event.observations, event.alert);
}

auto parcel_columns(auto& parcel) {
  return std::tie(parcel.event, parcel.route, parcel.fate, parcel.direct, parcel.edit, parcel.standing,
                  parcel.revived, parcel.queued_at, parcel.attempts, parcel.forgiven, parcel.remark);
}

// An INSERT that replaces the row with the same key. A Finding takes seven columns.
std::string upsert(std::string_view table, int columns, std::size_t rows = 1);

// Several rows to a statement, which saves opening the table and its indexes for each.
void upsert_all(Database& database, std::string_view table, int columns, const auto& rows, auto columns_of) {
  auto row = rows.begin();
  std::size_t left = rows.size();
  for (const std::size_t together : {16, 1}) {
    if (left < together) continue;
    for (Query query(database, upsert(table, columns, together)); left >= together; left -= together) {
      for (std::size_t i = 0; i < together; ++i) query.lend(columns_of(*row++));
      query.run();
    }
  }
}

}  // namespace barkonce
