#include "query.hpp"

#include <fmt/format.h>

#include "barkonce/model/json_text.hpp"
#include "documents.hpp"

namespace barkonce {
namespace {

// As the JSON library would write it, which reads it back, but without building a document for each row.
std::string labels_document(const Labels& labels) {
  std::string json;
  json.reserve(labels.size() * 48);
  for (const auto& [name, value] : labels) {
    append_json(json += json.empty() ? "[[" : "],[", name);
    append_json(json += ',', value);
  }
  return json.empty() ? json : json + "]]";
}

}  // namespace

bool Query::next() {
  column_ = 0;
  const int status = sqlite3_step(statement_);
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_.fail();
  return status == SQLITE_ROW;
}

void Query::run_with_row_of(const Query& source) {
  for (int column = 0; column < source.columns(); ++column)
    sqlite3_bind_value(statement_, column + 1, sqlite3_column_value(source.statement_, column));
  run();
}

void Query::rewind() {
  sqlite3_reset(statement_);
  bound_ = 0;
  borrowing_ = false;
}

void Query::put(std::string_view text, bool borrowed) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own constant.
  const auto ownership = borrowed || text.empty() ? SQLITE_STATIC : SQLITE_TRANSIENT;
  sqlite3_bind_text64(statement_, ++bound_, text.empty() ? "" : text.data(), text.size(), ownership,
                      SQLITE_UTF8);
}

void Query::put(const Finding& finding) {
  const auto& cause = finding.cause;
  with(finding.summary, finding.headline, finding.detail, finding.command,
       cause ? std::optional(cause->kind) : std::nullopt, cause ? cause->line : std::string_view());
  put(labels_document(finding.labels), false);
}

void Query::put(const std::vector<Attempt>& attempts) {
  put(attempts.empty() ? "[]" : dump(Json(attempts)), false);
}

std::string_view Query::text() {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column_));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column_++))};
}

void Query::get(MaybeTime& value) {
  std::optional<Time> time;
  get(time);
  value = time ? *time : MaybeTime();
}

void Query::get(Finding& finding) {
  std::optional<CauseClass> kind;
  std::string line;
  read(finding.summary, finding.headline, finding.detail, finding.command, kind, line);
  if (kind) finding.cause = {*kind, std::move(line)};
  if (const auto labels = text(); !labels.empty()) finding.labels = from_document<Labels>(database_, labels);
}

void Query::get(std::vector<Attempt>& attempts) {
  attempts = from_document<std::vector<Attempt>>(database_, text());
}

std::string upsert(std::string_view table, int columns, std::size_t rows) {
  const std::string row = fmt::format("({})", fmt::join(std::vector<char>(columns, '?'), ","));
  return fmt::format("INSERT OR REPLACE INTO {} VALUES {}", table, fmt::join(std::vector(rows, row), ","));
}

void write_note(Database& database, std::string_view kind, std::string_view key,
                const std::optional<std::string>& value) {
  if (value) return Query(database, "INSERT OR REPLACE INTO notes VALUES (?, ?, ?)").run(kind, key, *value);
  Query(database, "DELETE FROM notes WHERE kind = ? AND key = ?").run(kind, key);
}

}  // namespace barkonce
