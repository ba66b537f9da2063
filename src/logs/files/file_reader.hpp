#pragma once

#include "copy_detector.hpp"

namespace barkonce::logs {

// Reads the files that the Tracker found changed. It skips the part of a new file that was already read
// elsewhere, and decides when a rotated or compressed file is finished.
class FileReader {
 public:
  struct Status {
    bool must_save = false;
    bool outdated = false;  // A file may have been rotated since the last listing.
    bool waiting = false;   // A writer may not have finished.
    std::vector<std::string> gaps;
  };

  FileReader(Checkpoint& checkpoint, const FollowOptions& options)
      : checkpoint_(checkpoint), daemon_(options.daemon), horizon_(options.horizon) {}

  // Returns false if the budget ran out first. Throws std::system_error if the file cannot be read.
  bool read(FollowedFile& file, bool just_listed, PollContext& context);
  Status take_status() { return std::exchange(status_, {}); }
  void forget_files() { copy_detector_.reset(); }  // Call it whenever files may be added or removed.

 private:
  bool needs_listing(FollowedFile& file, bool just_listed) const;
  bool skip_already_read(FollowedFile& file, const FileState& state, const PollContext& context);
  bool still_compressing(const FollowedFile& file, const FileState& state, Time now);
  void finish(FollowedFile& file, const PollContext& context);
  void settle(FollowedFile& file, const FileState& state) const;
  void add_gap(std::string what);

  Checkpoint& checkpoint_;
  bool daemon_;
  Duration horizon_;
  std::optional<CopyDetector> copy_detector_;  // It is created when a new file needs it.
  Status status_;
};

}  // namespace barkonce::logs
