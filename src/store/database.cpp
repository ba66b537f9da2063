#include "barkonce/store/database.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "barkonce/model/text.hpp"
#include "barkonce/store/lock.hpp"
#include "barkonce/store/private_file.hpp"
#include "barkonce/store/spare.hpp"
#include "query.hpp"
#include "schema.hpp"

namespace barkonce {
namespace {

constexpr int current_version = migrations.size();
constexpr int wait_for_locks_ms = 5000;
constexpr int wait_for_migration_ms = 15'000;
constexpr std::uintmax_t always_verified = 1 << 20;  // Checking this much takes a millisecond or two.

// glob_match(glob, text), so that a glob means the same in the history as everywhere else.
void sql_glob_match(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  const auto text = [&](int i) {
    return std::string(reinterpret_cast<const char*>(sqlite3_value_text(values[i])));
  };
  sqlite3_result_int(context, glob_match(text(0), text(1)) ? 1 : 0);
}

}  // namespace

void Database::Close::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(std::string path, Access access) : path_(std::move(path)) {
  if (access == Access::salvage) {
    open(path_, SQLITE_OPEN_READONLY);
    identities_ = identities();
    // Otherwise SQLite refuses a whole file that is shorter than its header says.
    sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
  } else if (access == Access::read) {
    open_to_read();
  } else {
    open_to_write(access);
  }
}

void Database::open_to_read() {
  int found = 0;
  if (::access(path_.c_str(), F_OK) == 0 || errno != ENOENT) {
    open(path_, SQLITE_OPEN_READONLY);
    found = inspect(false);
  }
  if (has_spare(path_)) {
    open(path_ = find_spare(path_).value_or(path_), SQLITE_OPEN_READONLY);
    found = inspect(false);
  }
  if (found == current_version) return;
  // An older barkonce may still be using the file. With an empty name, SQLite makes a temporary database.
  const auto older = std::move(handle_);
  open("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  if (found > 0) {
    sqlite3_backup* backup = sqlite3_backup_init(handle_.get(), "main", older.get(), "main");
    const int status = backup != nullptr ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;
    if (sqlite3_backup_finish(backup) != SQLITE_OK || status != SQLITE_DONE) fail();
  }
  migrate();
}

void Database::open_to_write(Access access) {
  // SQLite would take it for a new one, but only a database that has been used has a log.
  std::error_code unknown;
  if (std::filesystem::file_size(path_, unknown) == 0 && std::filesystem::exists(path_ + "-wal", unknown) &&
      std::filesystem::file_size(path_, unknown) == 0) {  // Unless another process has just created both.
    damaged("it has been emptied");
  }

  // SQLite would make it readable to all. Its other files take this one's mode.
  if (path_ != ":memory:") create_private_file(path_);
  open(path_, SQLITE_OPEN_READWRITE);
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  const int found =
      inspect(access == Access::verify || std::filesystem::file_size(path_, unknown) <= always_verified);
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);

  // With the log kept, the database still opens on a full disk and for a reader who cannot write.
  int keep = 1;
  sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_PERSIST_WAL, &keep);
  // The log may grow to 16 MiB in a storm, which saves copying the same pages many times. `prune` empties it.
  execute(
      "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 2000; PRAGMA journal_size_limit = 67108864");
  if (found < current_version) enable_log();
  if (found < current_version && access != Access::blank) {
    // The owner is either migrating the file now, or an older barkonce that a migration would break.
    Lock owner(path_, Lock::owner);
    for (int waited = 0;
         access == Access::share && found > 0 && version() < current_version && !owner.try_take();
         waited += sqlite3_sleep(50)) {
      if (waited > wait_for_migration_ms)
        throw StoreError(path_ + " is in use by an older barkonce; restart it");
    }
    migrate();
  }
  identities_ = identities();
}

std::string Database::file() const { return sqlite3_db_filename(handle_.get(), "main"); }

Database::Identities Database::identities() const {
  const auto inode = [&](std::string_view suffix) -> std::uint64_t {
    struct stat status {};
    const bool exists = stat((file() + suffix.data()).c_str(), &status) == 0;
    return exists && (status.st_size > 0 || !suffix.empty()) ? status.st_ino : 0;
  };
  return {inode(""), inode("-wal"), inode("-shm")};
}

void Database::wait_for_locks(bool wait) {
  sqlite3_busy_timeout(handle_.get(), wait ? wait_for_locks_ms : 0);
}

void Database::open(const std::string& file, int flags) {
  // Counting its memory costs SQLite a lock at every allocation.
  [[maybe_unused]] static const int once = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  statements_.clear();
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(file.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  if (status != SQLITE_OK) fail();
  wait_for_locks(true);
  sqlite3_create_function(handle, "glob_match", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr,
                          sql_glob_match, nullptr, nullptr);
}

int Database::inspect(bool thoroughly) {
  const Transaction snapshot(*this, Transaction::Kind::read);
  const int version = ask<int>(*this, "PRAGMA user_version");
  if (version > current_version) {
    throw StoreError(
        fmt::format("{} was written by a newer barkonce (schema version {}; this one knows up to {}). "
                    "It was left untouched: upgrade barkonce, or set another `database`.",
                    path_, version, current_version));
  }
  if (ask<int>(*this, "PRAGMA application_id") != application_id &&
      ask<int>(*this, "SELECT count(*) FROM sqlite_schema") > 0) {
    throw StoreError(path_ + " is not a barkonce database. It was left untouched: set another `database`.");
  }
  if (const auto verdict = thoroughly ? ask<std::string>(*this, "PRAGMA quick_check(1)") : "ok";
      verdict != "ok") {
    damaged(printable(verdict));
  }
  return version;
}

void Database::enable_log() {
  execute("PRAGMA page_size = 8192");  // Half the system calls in a storm. It counts only for a new file.
  // The change of mode does not wait for locks, and another process may be creating the file too.
  for (int tries = 0;
       sqlite3_exec(handle_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr) != SQLITE_OK;) {
    if (sqlite3_errcode(handle_.get()) != SQLITE_BUSY || ++tries > 500) fail();
    sqlite3_sleep(10);
  }
  if (ask<std::string>(*this, "PRAGMA journal_mode") == "delete") {
    throw StoreError(path_ + " is on a file system that cannot hold a write-ahead log. Use a local disk.");
  }
}

std::optional<int> Database::version() try {
  const int found = ask<int>(*this, "PRAGMA user_version");
  return found > 0 && found <= current_version ? std::optional(found) : std::nullopt;
} catch (const StoreError&) {
  return std::nullopt;
}

void Database::migrate(std::optional<int> to) {
  Transaction transaction(*this, Transaction::Kind::write);
  for (int next = ask<int>(*this, "PRAGMA user_version"); next < to.value_or(current_version); ++next) {
    execute(migrations.at(next));
    execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, next + 1)
                .c_str());
  }
  transaction.commit();
}

void Database::execute(const char* sql) {
  if (sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

void Database::empty_log() {
  wait_for_locks(false);
  sqlite3_wal_checkpoint_v2(handle_.get(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  wait_for_locks(true);
}

sqlite3_stmt* Database::prepared(const std::string& sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* made = nullptr;
    if (sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &made, nullptr) != SQLITE_OK) fail();
    statement.reset(made);
  }
  return statement.get();
}

void Database::damaged(std::string_view how) const {
  throw DamagedDatabase(fmt::format("{} is damaged ({})", path_, how));
}

void Database::fail() const {
  const int code = sqlite3_errcode(handle_.get());
  const std::string words = sqlite3_errmsg(handle_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) damaged(words);
  const int system =
      code == SQLITE_CANTOPEN || code == SQLITE_IOERR ? sqlite3_system_errno(handle_.get()) : 0;
  throw StoreError(
      fmt::format("{}: {}{}", path_, words, system != 0 ? fmt::format(" ({})", std::strerror(system)) : ""));
}

Transaction::Transaction(Database& database, Kind kind) : database_(database) {
  // A transaction that reads first and writes later would not wait for the lock.
  database.execute(kind == Kind::write ? "BEGIN IMMEDIATE" : "BEGIN");
}

Transaction::~Transaction() {
  sqlite3* handle = database_.handle_.get();
  if (sqlite3_get_autocommit(handle) == 0) sqlite3_exec(handle, "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace barkonce
