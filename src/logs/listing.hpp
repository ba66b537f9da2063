#pragma once

#include <functional>
#include <set>
#include <vector>

#include "file.hpp"

struct dirent;

namespace barkonce::logs {

struct Found {
  std::string path;
  FileState state;
  bool first_sight = false;  // Its glob has never been looked at before.
  std::string original;      // Set if no glob matches it: it is a rotated form of this file.
};

struct Listing {
  std::vector<Found> files;
  std::vector<Found> older;  // The archives that do not count.
  std::optional<std::string> problem;
  std::optional<std::string> overflow;
  std::int64_t newest = 0;  // The latest change to any of the files.
};

// Archives count only if changed at or after `since`: older ones hold nothing unread.
Listing list(const std::vector<std::string>& globs, const std::set<std::string>& seen_globs,
             const std::set<std::string>& vacated, std::int64_t since);

std::set<std::string> folders_for(const std::vector<std::string>& globs);  // Where a match could appear.

bool is_log(const std::string& path, const FileState& state);

// It stops when `visit` returns false.
void each_entry(const std::string& folder, const std::function<bool(const dirent&)>& visit);

}  // namespace barkonce::logs
