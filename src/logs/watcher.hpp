#pragma once

#include <set>
#include <unordered_map>

#include "followed.hpp"
#include "quota.hpp"

namespace barkonce::logs {

// Hears from inotify which files are written, and whether any appear, move or go.
class Watcher {
 public:
  struct News {
    bool any = false;
    bool rearranged = false;
    std::vector<Followed*> written;
  };

  explicit Watcher(std::vector<std::string> globs);

  int descriptor() const { return inotify_.get(); }
  bool complete() const { return complete_; }  // Otherwise some changes go unheard.

  void watch_folders();  // Call it before the files are listed, and `watch` for each of them after.
  void watch(Followed& file);
  void forget(Followed& file);
  News listen(const Buffer& buffer);

 private:
  int add(const std::string& path, std::uint32_t events);
  bool matters(const char* name) const;

  std::vector<std::string> globs_;
  std::set<std::string> names_;  // Patterns for all that may be a log, its archive, or a folder above it.
  Permit permit_;
  Descriptor inotify_;
  std::set<int> folders_;
  std::unordered_map<int, Followed*> files_;
  bool complete_ = false;
};

}  // namespace barkonce::logs
