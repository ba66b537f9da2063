#pragma once

#include <set>
#include <vector>

#include "file.hpp"

namespace barkonce::logs {

struct Found {
  std::string path;
  FileState state;
  bool first_sight = false;  // Its glob has never been looked at before.
  bool archive = false;      // No glob matches it: it is a rotated form of a file that one does.
};

struct Listing {
  std::vector<Found> files;
  std::set<std::string> folders;  // Where a matching file could appear.
  std::optional<std::string> problem;
  std::int64_t newest = 0;  // The latest change to any of the files.
};

// Archives count only if changed at or after `since`: older ones hold nothing unread.
Listing list(const std::vector<std::string>& globs, const std::set<std::string>& seen_globs,
             std::int64_t since);

// The files in the same folder. With `related`, only those whose names begin as this one's does.
std::vector<Found> beside(const std::string& path, bool related);
bool named_after(const std::string& copy, const std::string& original);

}  // namespace barkonce::logs
