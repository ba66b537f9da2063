#pragma once

#include <dirent.h>

#include <functional>
#include <set>
#include <vector>

#include "file.hpp"

namespace barkonce::logs {

struct ListedFile {
  std::string path;
  FileState state;
  bool initial = false;  // Its glob has never been listed before.
  std::string original;  // For an archive that no glob matches: the path of its log.
};

struct Listing {
  std::vector<ListedFile> files;
  std::vector<ListedFile> older;  // Archives that are too old to have unread lines.
  std::optional<std::string> problem;
  std::optional<std::string> overflow;
  std::int64_t newest = 0;  // The latest mtime among the files.
};

// Lists the files that the globs match, and their archives with an mtime of at least `since`.
Listing list_files(const std::vector<std::string>& globs, const std::set<std::string>& seen_globs,
                   const std::set<std::string>& vacated, std::int64_t since);

// Returns the folders in which a match could appear.
std::set<std::string> folders_for(const std::vector<std::string>& globs);

bool is_log(const std::string& path, const FileState& state);

// It stops when `visit` returns false.
void each_entry(const std::string& folder, const std::function<bool(const dirent&)>& visit);

}  // namespace barkonce::logs
