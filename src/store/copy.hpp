#pragma once

#include "barkonce/store/database.hpp"

// Moving rows between a database, its replacement and its spare. Each throws if it cannot write.
namespace barkonce {

// These fill a new database with as much as can be read, and return whether that was everything.
// `copy_all` needs a blank one, since `from` may have an older schema.
bool copy_all(Database& from, Database& to);
bool copy_live_state(Database& from, Database& to);  // Without the history and the jobs.

// Gives a spare its id. `continues` says that it was given the database's live state.
void label_spare(Database& spare, bool continues);

// Whether `merge_spare` would keep the numbers of the spare's rows and events, which its owner has in memory.
bool merges_as_it_is(Database& spare, Database& database);

// In one transaction. Merging the same spare again changes nothing.
void merge_spare(Database& spare, Database& database);

}  // namespace barkonce
