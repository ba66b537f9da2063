#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "tailer_memory.hpp"

namespace barkonce::logs {

// Finds out which part of a new file has been read under another name. Each file is compared with a
// few others only: those with a related name, those that begin alike, and the latest to be written.
class Copies {
 public:
  Copies(TailerMemory& memory, Time now);  // It holds until a file or a departed one is removed.

  void add(Followed& file);  // It has been read, so that others may be copies of it.

  // Moves an open file's position past that part. It stays undecided while it mirrors another.
  // False if the slice ended first.
  bool decide(Followed& file, const Slice& slice);

 private:
  template <class Known>
  struct Index {
    std::unordered_map<std::string, std::deque<Known*>> by_path;
    std::map<std::uint64_t, std::unordered_map<std::uint32_t, std::deque<Known*>>> by_head;  // By its size.

    void add(Known& known);
    std::vector<Known*> related(const Followed& file, std::string_view head);
  };

  bool follow_departed(Followed& file, std::string_view head, const Slice& slice);
  void follow_predecessors(Followed& file, std::string_view head);
  bool follow_others(Followed& file, std::string_view head, const Slice& slice);

  // Gets to where a known content ends, unless that was done for this file in an earlier slice.
  enum class Reached : std::uint8_t { now, before, not_yet };
  Reached reach(const Followed& file, const Position& known, const Slice& slice);

  Time now_;
  std::set<const Position*> compared_;  // With the file that is being decided.
  Index<Departed> departed_;
  Index<Followed> files_;
  std::deque<Followed*> latest_;
};

}  // namespace barkonce::logs
