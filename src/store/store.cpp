#include "barkonce/store/store.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>

#include "barkonce/model/text.hpp"
#include "barkonce/store/lock.hpp"
#include "barkonce/store/spare.hpp"
#include "barkonce/system/loop.hpp"
#include "copy.hpp"

namespace barkonce {
namespace {

namespace fs = std::filesystem;
using Access = Database::Access;

constexpr std::array database_files{"", "-wal", "-shm"};

void remove_database(const std::string& path) {
  for (const char* suffix : database_files) ::unlink((path + suffix).c_str());
}

void rename_database(const std::string& from, const std::string& to) {
  for (const char* suffix : database_files) {
    if (::rename((from + suffix).c_str(), (to + suffix).c_str()) == 0 || errno == ENOENT) continue;
    throw StoreError(fmt::format("cannot rename {}{}: {}", from, suffix, std::strerror(errno)));
  }
}

// Fills a database under another name, so that a crash or a full disk leaves no half of one at `path`.
// `before_renaming` is for moving what is there out of the way.
Database create_database(
    const std::string& path, const std::function<void(Database&)>& fill,
    const Task& before_renaming = [] {}) {
  const std::string draft = path + ".new";
  remove_database(draft);
  try {
    {
      Database database(draft, Access::blank);
      fill(database);
      database.execute("PRAGMA wal_checkpoint(TRUNCATE)");
    }
    before_renaming();
    remove_database(path);
    rename_database(draft, path);
  } catch (const StoreError&) {
    remove_database(draft);
    throw;
  }
  return {path, Access::write};
}

}  // namespace

Store::Store(std::string path, Access access) : path_(std::move(path)) {
  if (has_spare(path_)) {
    try {
      spare_.emplace(find_spare(path_).value(), Access::verify);
    } catch (const StoreError&) {
      remove_database(find_spare(path_).value());  // The database itself is older, but whole.
    }
  }
  try {
    open(access);
    if (spare_) leave_spare(false);
  } catch (const StoreError& error) {
    condition_.failure = error.what();
    if (!spare_) fall_back(error.what());
  }
}

void Store::use(const std::function<void(Database&)>& work) {
  constexpr int most_tries = 4;  // The database, its replacement, the spare and memory.
  for (int tries = 1;; ++tries) {
    try {
      if (!spare_ && !usable_) rebuild(std::string(condition_.failure), "damaged");
      if (!spare_ && database_->displaced())
        rebuild(path_ + " or its log was deleted or replaced", "replaced");
      return work(spare_ ? *spare_ : *database_);
    } catch (const StoreError& error) {
      if (tries == most_tries) throw;
      if (dynamic_cast<const DamagedDatabase*>(&error) != nullptr && !spare_ && tries == 1) {
        usable_ = false;
        condition_.failure = error.what();
      } else {
        fall_back(error.what());
      }
    }
  }
}

void Store::check() {
  if (!spare_) return use([](Database&) {});
  try {
    if (usable_ && database_->displaced()) rebuild(path_ + " or its log was deleted or replaced", "replaced");
    // A connection that was opened on a read-only disk would stay read-only.
    open(usable_ ? Access::write : Access::verify);
    leave_spare(true);
  } catch (const StoreError& error) {
    condition_.failure = error.what();
  }
}

Store::Condition Store::take_condition() {
  Condition taken = condition_;
  condition_.repair.clear();
  return taken;
}

void Store::open(Access access) {
  database_.reset();
  usable_ = false;
  try {
    database_.emplace(path_, access);
    usable_ = true;
  } catch (const DamagedDatabase& damage) {
    database_.emplace(path_, Access::salvage);
    rebuild(damage.what(), "damaged");
  } catch (const StoreError&) {
    // A full disk can prevent a migration. The spare should then still begin with the stored state.
    if (!spare_) database_.emplace(path_, Access::read);
    throw;
  }
}

// An open connection can still read a file that has been deleted.
void Store::rebuild(const std::string& why, const char* suffix) {
  const std::string file = beside(path_, "");
  const std::string stamp = replace_all(rfc3339(wall_time()), ":", "");
  const std::string aside = fmt::format("{}.{}-{}", file, suffix, stamp);
  bool whole = false;
  bool keep = false;
  try {
    Database rebuilt = create_database(
        file, [&](Database& fresh) { whole = copy_all(*database_, fresh); },
        [&] {
          // Our own file is of no more use if only its log was deleted.
          keep = access(file.c_str(), F_OK) == 0 && (!usable_ || !whole || !database_->same_file());
          if (keep) rename_database(file, aside);
        });
    database_ = std::move(rebuilt);
  } catch (const StoreError& error) {
    throw StoreError(fmt::format("{}, and cannot be written again: {}", why, error.what()));
  }
  usable_ = true;
  condition_.failure.clear();
  condition_.repair = fmt::format(
      "{}. barkonce has written it again, with {}.{}", why,
      whole ? "all its rows"
            : "the rows that could still be read; an alert or a job's --key whose row is lost may repeat",
      keep ? " The old file is now " + aside : "");
}

void Store::fall_back(const std::string& why) {
  const auto fill = [this](Database& fresh) {
    if (spare_) return void(copy_all(*spare_, fresh));
    fresh.migrate();
    label_spare(fresh, database_ && copy_live_state(*database_, fresh));
  };
  if (!spare_) condition_.failure = why;
  if (const auto path = spare_ ? std::nullopt : make_spare(path_)) {
    try {
      spare_ = create_database(*path, fill);
      return;
    } catch (const StoreError&) {
      ::rmdir(fs::path(*path).parent_path().c_str());
    }
  }
  Database memory(":memory:", Access::blank);
  fill(memory);
  spare_ = std::move(memory);
  condition_.in_memory = true;
}

void Store::leave_spare(bool numbers_in_use) {
  if (numbers_in_use && !merges_as_it_is(*spare_, *database_))
    throw StoreError(path_ + " can be used again; restart barkonce to return to it");
  // Whoever holds the database's lock must not delay every alert.
  database_->wait_for_locks(false);
  merge_spare(*spare_, *database_);
  database_->wait_for_locks(true);
  spare_.reset();
  if (const auto spare = find_spare(path_)) {
    remove_database(*spare);
    ::rmdir(fs::path(*spare).parent_path().c_str());  // It stays if it holds a lock.
  }
  condition_ = {.repair = condition_.repair};
}

}  // namespace barkonce
