#pragma once

#include "barkonce/checks/log_check.hpp"
#include "checkpoint_schedule.hpp"

namespace barkonce {

// Owns the sources and the detector of a log check, and makes one checkpoint of both. One thread uses it at a
// time.
class LogReader {
 public:
  LogReader(std::string checkpoint, bool daemon) : checkpoint_(std::move(checkpoint)), daemon_(daemon) {}

  // Call these between reads.
  void shift(Duration step);
  // With `unread_too`, the lines that the next read finds for these instances are discarded as well.
  void forget(const std::set<std::string>& instances, bool unread_too);
  std::optional<std::string> save_pending(const LogCheck& check);  // Returns nothing if all is saved.

  // Reads one slice of each source. An exception makes the result blind, and the reader goes back to its last
  // checkpoint.
  void read(const LogCheck& check, const Run& run) noexcept;

  // These are the outputs of the latest read: its result, and what to wait for before the next.
  CheckResult result;
  std::vector<int> descriptors;
  std::optional<Duration> next_poll;

  // Marks instances as forgotten in a checkpoint, for use while the reader is busy.
  static std::string with_forgotten(const std::string& checkpoint, const std::set<std::string>& instances);

 private:
  struct Input {
    const char* name;
    std::function<std::unique_ptr<logs::Source>(const logs::FollowOptions&)> follow;
    std::string saved;
    std::unique_ptr<logs::Source> source;  // Null for as long as it cannot be made.
  };

  void open(const LogCheck& check);
  void open(const LogCheck& check, const std::string& checkpoint);
  void connect(Input& input);
  void poll(const Run& run);
  void conclude(const Run& run);
  bool verdicts_changed();
  void save_if_due(const LogCheck& check);
  std::optional<std::string> save(const LogCheck& check, bool urgent);
  void poll_again_in(Duration wait) { next_poll = std::min(next_poll.value_or(wait), wait); }

  std::string checkpoint_;
  bool daemon_;
  std::unique_ptr<Detector> detector_;
  std::vector<Input> inputs_;
  std::set<std::string> failing_;  // The instances whose last observation was failing.
  CheckpointSchedule schedule_;
  Duration backoff_{};  // It grows for as long as the check is blind.

  // These are kept until they are saved, because a read that throws goes back to `checkpoint_`.
  std::set<std::string> closed_;
  bool forget_unread_ = false;
  Duration step_{};
  Duration step_applied_{};
};

}  // namespace barkonce
