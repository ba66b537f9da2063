#pragma once

#include "copies.hpp"

namespace barkonce::logs {

// Reads what is new in one file after another, and notes what the next look must see to.
class FileReader {
 public:
  struct Notes {
    bool must_save = false;
    bool outdated = false;  // A file may have been rotated since they were all listed.
    bool waiting = false;   // A writer may not have finished.
    std::vector<std::string> gaps;
  };

  FileReader(TailerMemory& memory, const Following& following)
      : memory_(memory), daemon_(following.daemon), horizon_(following.horizon) {}

  // False if the slice ended first. Throws if the file cannot be read.
  bool read(Followed& file, bool just_listed, Pass& pass);
  Notes take_notes() { return std::exchange(notes_, {}); }
  void forget_files() { copies_.reset(); }  // Call it whenever files may be added or removed.

 private:
  bool needs_listing(Followed& file, bool just_listed) const;
  bool decide(Followed& file, const FileState& state, const Pass& pass);
  bool still_packing(const Followed& file, const FileState& state, Time now);
  void finish(Followed& file, const Pass& pass);
  void settle(Followed& file, const FileState& state) const;
  void add_gap(std::string what);

  TailerMemory& memory_;
  bool daemon_;
  Duration horizon_;
  std::optional<Copies> copies_;  // Made when a new file needs it.
  Notes notes_;
};

}  // namespace barkonce::logs
