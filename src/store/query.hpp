#pragma once

#include <sqlite3.h>

#include <vector>

#include "barkonce/model/names.hpp"
#include "barkonce/store/database.hpp"

namespace barkonce {

// One use of a prepared statement. Values are bound, and columns are read, from left to right.
// An enum is stored by its name, a time or duration as milliseconds, and an unset optional as NULL.
class Query {
 public:
  Query(Database& database, const std::string& sql)
      : database_(database), statement_(database.prepared(sql)) {}
  Query(const Query&) = delete;
  ~Query() { sqlite3_reset(statement_); }

  Query& with(const auto&... values) {
    (put(values), ...);
    return *this;
  }
  void run(const auto&... values) { with(values...).next(); }  // For a statement that returns no rows.

  bool next();  // False after the last row.
  void read(auto&... values) { (get(values), ...); }
  bool at_null() const { return sqlite3_column_type(statement_, column_) == SQLITE_NULL; }
  void skip(int columns) { column_ += columns; }
  Database& database() const { return database_; }

  // Writes the current row into the table of that name in another database.
  void copy_row(Database& target, std::string_view table) const;

 private:
  void put(std::string_view text);
  void put(const std::string& text) { put(std::string_view(text)); }
  void put(const char* text) { put(std::string_view(text)); }
  void put(std::int64_t number) { sqlite3_bind_int64(statement_, ++bound_, number); }
  void put(Duration duration) { put(duration.count()); }
  void put(Time time) { put(time.time_since_epoch()); }
  void put(std::nullopt_t /*null*/) { sqlite3_bind_null(statement_, ++bound_); }
  template <class Enum>
  requires std::is_enum_v<Enum>
  void put(Enum value) { put(name_of(value)); }
  template <class T>
  void put(const std::optional<T>& value) {
    value ? put(*value) : put(std::nullopt);
  }

  std::string_view text();
  void get(std::string& value) { value = text(); }
  template <std::integral Number>
  void get(Number& value) {
    value = static_cast<Number>(sqlite3_column_int64(statement_, column_++));
  }
  void get(Duration& value) { value = Duration{sqlite3_column_int64(statement_, column_++)}; }
  void get(Time& value) { value = Time{Duration{sqlite3_column_int64(statement_, column_++)}}; }
  template <class Enum>
  requires std::is_enum_v<Enum>
  void get(Enum& value) {
    const auto known = named<Enum>(text());
    if (!known) database_.damaged("it holds a value that barkonce never writes");
    value = *known;
  }
  template <class T>
  void get(std::optional<T>& value) {
    value.reset();
    at_null() ? skip(1) : get(value.emplace());
  }

  Database& database_;
  sqlite3_stmt* statement_;
  int bound_ = 0;
  int column_ = 0;
};

// The first column of the first row, or T's default if there is no row.
template <class T>
T ask(Database& database, const std::string& sql, const auto&... values) {
  Query query(database, sql);
  T answer{};
  if (query.with(values...).next()) query.read(answer);
  return answer;
}

std::string upsert_sql(std::string_view table, const std::vector<std::string_view>& columns);

}  // namespace barkonce
