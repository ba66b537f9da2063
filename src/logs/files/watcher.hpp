#pragma once

#include <set>
#include <unordered_map>

#include "barkonce/system/shortage.hpp"
#include "followed_file.hpp"

namespace barkonce::logs {

// Uses inotify to learn which files are written, and whether any are created, moved or deleted.
class Watcher {
 public:
  struct Changes {
    bool any = false;
    bool needs_listing = false;
    std::vector<FollowedFile*> written;
  };

  explicit Watcher(std::vector<std::string> globs);

  int descriptor() const { return inotify_.get(); }
  bool complete() const { return complete_; }  // If false, some changes are not reported.

  void watch_folders();  // Call it before the files are listed, and `watch` for each of them after.
  void watch(FollowedFile& file);
  void forget(FollowedFile& file);
  Changes read_changes(const ReadBuffer& buffer);

 private:
  int add(const std::string& path, std::uint32_t events);
  bool is_relevant(const char* name) const;

  std::vector<std::string> globs_;
  std::set<std::string> names_;  // Patterns for the names of logs, their archives and their folders.
  Permit permit_;
  Descriptor inotify_;
  std::set<int> folders_;
  std::unordered_map<int, FollowedFile*> files_;
  bool complete_ = false;
};

}  // namespace barkonce::logs
