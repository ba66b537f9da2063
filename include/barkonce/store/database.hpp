#pragma once

#include <array>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <unordered_map>

#include "barkonce/model/time.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace barkonce {

struct StoreError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct DamagedDatabase : StoreError {
  using StoreError::StoreError;
};

// One connection to barkonce's SQLite file, at the current schema. For one thread at a time.
class Database {
 public:
  enum class Access {
    // Changes nothing. A file that does not exist reads as empty, and one of an older schema is read through
    // a temporary copy. While there is a spare, the spare is read.
    read,
    write,    // For the owner. Creates or migrates the file if need be, and checks it if it is small.
    verify,   // Likewise, after checking every page.
    share,    // For a writer that is not the owner. It does not migrate under an older barkonce that is
              // running.
    blank,    // Creates a file with no tables. Call `migrate`.
    salvage,  // Reads the file with no check at all.
  };

  // Throws StoreError, and leaves the file untouched, if it is newer, damaged or not barkonce's.
  Database(std::string path, Access access);

  std::optional<int> version();  // Of the schema; unset if that cannot be read.
  void migrate(
      std::optional<int> to = std::nullopt);  // In one transaction, by default to the current schema.

  const std::string& path() const { return path_; }
  std::string file() const;  // With links resolved; empty for a database in memory.
  // The file or its log has been deleted, emptied or replaced, so nobody else will see what is written.
  bool displaced() const { return identities() != identities_; }
  bool same_file() const { return identities().front() == identities_.front(); }

  void execute(const char* sql);
  void wait_for_locks(bool wait);
  void empty_log();  // Moves the write-ahead log into the database, unless someone is using it.
  sqlite3_stmt* prepared(const std::string& sql);
  [[noreturn]] void fail() const;
  [[noreturn]] void damaged(std::string_view how) const;

 private:
  friend class Transaction;
  struct Close {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  using Identities = std::array<std::uint64_t, 3>;  // The inodes of the file, its log and its index.

  Identities identities() const;
  void open(const std::string& file, int flags);
  int inspect(bool thoroughly);
  void open_to_read();
  void open_to_write(Access access);
  void enable_log();

  std::string path_;
  Identities identities_{};
  std::unique_ptr<sqlite3, Close> handle_;
  std::unordered_map<std::string, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

// Rolls back unless it is committed.
class Transaction {
 public:
  enum class Kind { read, write };
  Transaction(Database& database, Kind kind);
  Transaction(const Transaction&) = delete;
  ~Transaction();

  void commit() { database_.execute("COMMIT"); }

 private:
  Database& database_;
};

}  // namespace barkonce
