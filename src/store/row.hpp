#pragma once

#include <fmt/format.h>

#include "barkonce/model/json.hpp"
#include "barkonce/model/shared.hpp"
#include "query.hpp"

// Reads and writes structs by the names of their columns. For each struct, tables.hpp has a function
// `columns(column, value)`, which calls `column(NAME, member)`, or `column(member)` for a nested struct.
// A list is stored as JSON.
namespace barkonce {

template <class Row>
constexpr const char* table_of = nullptr;

template <class T>
concept List = std::ranges::range<T> && !std::is_same_v<T, std::string>;

template <class Row>
const std::vector<std::string_view>& column_names();

struct ColumnNamer {
  std::vector<std::string_view> names;

  void operator()(std::string_view name, const auto& /*member*/) { names.push_back(name); }
  template <template <class> class Holder, class T>
  void operator()(const Holder<T>& /*nested*/) {
    std::ranges::copy(column_names<T>(), std::back_inserter(names));
  }
};

template <class Row>
const std::vector<std::string_view>& column_names() {
  static const auto names = [] {
    ColumnNamer namer;
    Row row{};
    columns(namer, row);
    return namer.names;
  }();
  return names;
}

struct ColumnWriter {
  Query& query;

  // `columns` takes a mutable reference, so that reading can use it too. Writing changes nothing.
  template <class T>
  void write(const T& value) {
    columns(*this, const_cast<T&>(value));
  }

  void operator()(std::string_view /*name*/, const auto& member) { query.with(member); }
  void operator()(std::string_view /*name*/, const List auto& member) {
    query.with(member.empty() ? "[]" : dump(member));
  }
  template <class T>
  void operator()(const Shared<T>& nested) {
    write(*nested);
  }
  template <class T>
  void operator()(const std::optional<T>& nested) {
    if (nested) return write(*nested);
    for ([[maybe_unused]] const auto name : column_names<T>()) query.with(std::nullopt);
  }
};

struct ColumnReader {
  Query& query;

  template <class T>
  T read() {
    T value{};
    columns(*this, value);
    return value;
  }

  void operator()(std::string_view /*name*/, auto& member) { query.read(member); }
  void operator()(std::string_view name, List auto& member) {
    std::string text;
    query.read(text);
    try {
      if (!text.empty()) Json::parse(text).get_to(member);
    } catch (const std::exception&) {
      query.database().damaged(fmt::format("its column {} cannot be read", name));
    }
  }
  template <class T>
  void operator()(Shared<T>& nested) {
    nested = read<T>();
  }
  template <class T>
  void operator()(std::optional<T>& nested) {  // It is set if its first column is.
    if (query.at_null()) return query.skip(static_cast<int>(column_names<T>().size()));
    nested = read<T>();
  }
};

// Inserts a row, or replaces the row with the same key.
template <class Row>
void upsert(Database& database, const Row& row) {
  static const std::string sql = upsert_sql(table_of<Row>, column_names<Row>());
  Query query(database, sql);
  ColumnWriter{query}.write(row);
  query.run();
}

// Visits the rows of `SELECT columns FROM table CLAUSES`.
template <class Row>
void each_row(Database& database, const auto& visit, std::string_view clauses, const auto&... values) {
  static const std::string select =
      fmt::format("SELECT {} FROM {} ", fmt::join(column_names<Row>(), ", "), table_of<Row>);
  Query query(database, select + std::string(clauses));
  for (query.with(values...); query.next();) visit(ColumnReader{query}.read<Row>());
}

template <class Row>
std::vector<Row> select(Database& database, std::string_view clauses = "", const auto&... values) {
  std::vector<Row> rows;
  each_row<Row>(
      database, [&](Row row) { rows.push_back(std::move(row)); }, clauses, values...);
  return rows;
}

}  // namespace barkonce
