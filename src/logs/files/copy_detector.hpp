#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "checkpoint.hpp"

namespace barkonce::logs {

// Finds out which part of a new file has already been read under another name. Each file is compared only
// with a few others: those with a related name, those with the same beginning, and those written most
// recently.
class CopyDetector {
 public:
  // It is valid until an entry is removed from the checkpoint.
  CopyDetector(Checkpoint& checkpoint, Time now);

  void add(FollowedFile& file);  // Registers a file that has been read, of which others may be copies.

  // Moves the position of an open file past the part that was already read. The file stays undecided while it
  // mirrors another. Returns false if the budget ran out first.
  bool skip_already_read(FollowedFile& file, const PollBudget& budget);

 private:
  template <class Known>
  struct Index {
    std::unordered_map<std::string, std::deque<Known*>> by_path;
    // The first key is the number of bytes that the checksum covers.
    std::map<std::uint64_t, std::unordered_map<std::uint32_t, std::deque<Known*>>> by_head;

    void add(Known& known);
    std::vector<Known*> related(const FollowedFile& file, std::string_view head);
  };

  bool match_missing(FollowedFile& file, std::string_view head, const PollBudget& budget);
  void match_predecessors(FollowedFile& file, std::string_view head);
  bool match_followed(FollowedFile& file, std::string_view head, const PollBudget& budget);

  // Decompresses the file up to a known position, unless an earlier poll has already compared it there.
  enum class Seek : std::uint8_t { reached, skipped, out_of_budget };
  Seek seek(const FollowedFile& file, const Position& known, const PollBudget& budget);

  Time now_;
  std::set<const Position*> compared_;  // The positions already compared with the undecided file.
  Index<MissingFile> missing_;
  Index<FollowedFile> files_;
  std::deque<FollowedFile*> latest_;
};

}  // namespace barkonce::logs
