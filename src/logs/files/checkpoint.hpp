#pragma once

#include <list>
#include <set>

#include "followed_file.hpp"

namespace barkonce::logs {

// A file that has disappeared or was truncated. Its content may be found again in a copy or an archive. The
// names of the members are keys in the checkpoint.
struct MissingFile {
  static constexpr Duration recent_for = 10min;

  std::string path;
  Position position;
  Time at;             // When it went missing.
  bool found = false;  // Another file continues from its position.
  std::string home;
  FileId id;
  std::int64_t modified = 0;   // Its last mtime. No copy of it is older.
  std::optional<Time> behind;  // This and `home` are as in FollowedFile.
  int searches = 0;            // How many more times to search for it.
  bool owed = false;           // It may have had unread lines, so a gap is reported unless it is found.
};

// The tailer's state, which is saved as JSON. Documents of all earlier versions must stay readable.
struct Checkpoint {
  std::set<std::string> globs;
  std::int64_t newest = 0;  // The latest mtime of any file, as of the last time that all were read.
  Time looked;              // When the last complete round began.
  std::list<FollowedFile> files;
  std::list<MissingFile> departed;
  std::set<std::string> vacated;  // Paths whose file is gone and has not been replaced yet.

  explicit Checkpoint(const std::string& saved);  // An empty string gives an empty checkpoint.
  std::string save() const;
  // With few files, listing and saving all is cheap.
  bool has_few_files() const { return files.size() <= 100; }
};

}  // namespace barkonce::logs
