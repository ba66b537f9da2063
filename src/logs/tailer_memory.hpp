#pragma once

#include <list>
#include <set>

#include "followed.hpp"

namespace barkonce::logs {

// Content whose file is gone or was truncated. It may turn up again elsewhere, as a copy or packed.
struct Departed {
  static constexpr Duration recent_for = 10min;

  std::string path;
  Position position;
  Time at;
  bool found = false;  // Another file goes on from its position.
  std::string home;
  FileId id;
  std::int64_t modified = 0;  // No copy of it is older.
  std::optional<Time> behind;
  int searches = 0;   // How many more times to look for it.
  bool owed = false;  // It may hold unread lines, so there is a gap unless it turns up.
};

// What a check remembers of its files.
struct TailerMemory {
  std::set<std::string> globs;
  std::int64_t newest = 0;  // When the files had last changed, the last time that all were read.
  Time looked;
  std::list<Followed> files;
  std::list<Departed> departed;
  std::set<std::string> vacated;  // Paths whose file has gone, until another takes its place.

  explicit TailerMemory(const std::string& saved);  // Empty on first sight.
  std::string save() const;
  bool few() const { return files.size() <= 100; }  // Then it costs little to list or to save them all.
};

}  // namespace barkonce::logs
