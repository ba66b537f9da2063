#pragma once

#include <array>
#include <memory>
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
    read,     // A file that does not exist reads as empty. While there is a spare, that is read.
    write,    // Creates it if need be, and checks it if it is small.
    verify,   // Likewise, after checking every page.
    salvage,  // Reads it with no check at all.
  };

  // Throws StoreError, and leaves the file untouched, if it is newer, damaged or not barkonce's.
  Database(std::string path, Access access);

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
  void migrate();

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
