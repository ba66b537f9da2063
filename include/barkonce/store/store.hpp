#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "barkonce/store/database.hpp"

namespace barkonce {

// The owner's database, with recovery from its failures. For one thread at a time; every method may block.
//
// A damaged database is renamed, and a new one gets all that can be read from it. One that was deleted is
// written again. While it cannot be written or is not ours, the state is kept in the spare, or else in
// memory, and is merged back when that ends.
class Store {
 public:
  struct Condition {
    std::string failure;     // Why the database is not being written; empty if it is.
    bool in_memory = false;  // Nor is the spare, so the next process will know nothing of this one.
    std::string repair;      // What was done to the database since the last call. Rows may be missing.
  };

  Store(std::string path, Database::Access access);

  // Runs `work` again if the database fails under it, so its writes must be one transaction.
  void use(const std::function<void(Database&)>& work);

  // Notices a database that was deleted, and returns to one that works again. Call it now and then.
  void check();

  Condition take_condition();

 private:
  void open(Database::Access access);
  void rebuild(const std::string& why, const char* suffix);
  void fall_back(const std::string& why);
  void leave_spare(bool numbers_in_use);

  std::string path_;
  std::optional<Database> database_;
  std::optional<Database> spare_;  // While it is set, it is the one in use.
  bool usable_ = false;            // `database_` is fit for more than salvage.
  Condition condition_;
};

}  // namespace barkonce
