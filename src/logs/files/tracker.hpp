#pragma once

#include <unordered_set>

#include "archive_search.hpp"
#include "open_file_cache.hpp"
#include "watcher.hpp"

namespace barkonce::logs {

// Keeps the checkpoint's list of files up to date: it adds new files, follows renames, and records missing
// files.
class Tracker {
 public:
  // Only a daemon has a watcher.
  Tracker(Checkpoint& checkpoint, OpenFileCache& open_files, Watcher* watcher)
      : checkpoint_(checkpoint), open_files_(open_files), watcher_(watcher) {}

  bool changed = false;  // The checkpoint has changed and must be saved.
  bool removed = false;  // A file was deleted or truncated.

  // A round that lists all files calls these four in order, and reads the unread files before the last.
  void compare(const Listing& listing, Time now);
  // Searches for missing files. Returns false if the budget ran out first.
  bool search(const PollBudget& budget);
  std::vector<FollowedFile*> take_unread() { return std::exchange(unread_, {}); }
  void prune(const PollContext& context);

  bool searching() const;  // Whether a missing file needs another search.
  // Returns the paths of the missing files that were not found and may have had unread lines, each only once.
  std::vector<std::string> take_lost(bool blind);

 private:
  bool track(FollowedFile& file, const std::optional<ListedFile>& found);
  MissingFile& add_missing(const FollowedFile& file);
  void mark_missing(FollowedFile& file, const std::optional<ListedFile>& found, bool rewritten);
  void add_file(const ListedFile& found);
  void watch_and_queue(FollowedFile& file, FileState state);

  Checkpoint& checkpoint_;
  OpenFileCache& open_files_;
  Watcher* watcher_;
  Time now_;
  std::set<FileId> known_;
  std::unordered_set<std::string> listed_paths_;
  std::vector<FollowedFile*> unread_;
  std::optional<ArchiveSearch> archives_;
  std::vector<MissingFile*> to_search_;
  // Missing files that had an unfinished last line.
  std::list<std::pair<FollowedFile, MissingFile*>> unflushed_;
};

}  // namespace barkonce::logs
