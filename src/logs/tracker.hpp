#pragma once

#include <unordered_set>

#include "archives.hpp"
#include "held_files.hpp"
#include "watcher.hpp"

namespace barkonce::logs {

// Keeps the list of followed files true: which are new, which have moved, and which are gone.
class Tracker {
 public:
  // Only a daemon has a watcher.
  Tracker(TailerMemory& memory, HeldFiles& held, Watcher* watcher)
      : memory_(memory), held_(held), watcher_(watcher) {}

  bool changed = false;  // In a way that must be saved.
  bool removed = false;  // A file was deleted or truncated.

  // These are the steps of one look at all files.
  void compare(const Listing& listing, Time now);
  bool search(const Slice& slice);  // For those that are gone. False if the slice ended first.
  std::vector<Followed*> take_unread() { return std::exchange(unread_, {}); }
  void tidy(const Pass& pass);  // When those have been read.

  bool searching() const;  // One that is gone is worth another look.
  // The paths of those that are not, and may have held unread lines.
  std::vector<std::string> take_lost(bool blind);

 private:
  bool track(Followed& file, const std::optional<Found>& found);
  Departed& note_departure(const Followed& file);
  void depart(Followed& file, const std::optional<Found>& found, bool anew);
  void take_in(const Found& found);
  void check(Followed& file, FileState state);

  TailerMemory& memory_;
  HeldFiles& held_;
  Watcher* watcher_;
  Time now_;
  std::set<FileId> known_;
  std::unordered_set<std::string> listed_paths_;
  std::vector<Followed*> unread_;
  std::optional<Archives> archives_;
  std::vector<Departed*> sought_;
  std::list<std::pair<Followed, Departed*>> cut_short_;  // Gone with an unfinished last line.
};

}  // namespace barkonce::logs
