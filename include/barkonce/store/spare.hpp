#pragma once

#include <optional>
#include <string>

// The spare is a small database on another file system. It holds the state while the real database cannot
// be written, so that the next process knows what has been sent. See `Store`.
namespace barkonce {

// Both return the spare's path, in a private folder. The file itself need not exist.
std::optional<std::string> find_spare(const std::string& database);  // Unset if there is no such folder.
std::optional<std::string> make_spare(const std::string& database);  // Unset if none can be made.

bool has_spare(const std::string& database);  // The file exists, so it is newer than the database.

}  // namespace barkonce
