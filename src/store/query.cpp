#include "query.hpp"

#include <fmt/format.h>

namespace barkonce {

bool Query::next() {
  column_ = 0;
  const int status = sqlite3_step(statement_);
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_.fail();
  return status == SQLITE_ROW;
}

void Query::copy_row(Database& target, std::string_view table) const {
  const int count = sqlite3_column_count(statement_);
  std::vector<std::string_view> columns(count);
  for (int i = 0; i < count; ++i) columns[i] = sqlite3_column_name(statement_, i);
  Query insert(target, upsert_sql(table, columns));
  for (int i = 0; i < count; ++i)
    sqlite3_bind_value(insert.statement_, i + 1, sqlite3_column_value(statement_, i));
  insert.run();
}

void Query::put(std::string_view text) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own constant.
  sqlite3_bind_text64(statement_, ++bound_, text.empty() ? "" : text.data(), text.size(), SQLITE_TRANSIENT,
                      SQLITE_UTF8);
}

std::string_view Query::text() {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column_));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column_++))};
}

std::string upsert_sql(std::string_view table, const std::vector<std::string_view>& columns) {
  return fmt::format("INSERT OR REPLACE INTO {} ({}) VALUES ({})", table, fmt::join(columns, ", "),
                     fmt::join(std::vector(columns.size(), '?'), ", "));
}

}  // namespace barkonce
