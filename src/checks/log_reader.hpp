#pragma once

#include "barkonce/checks/log_check.hpp"
#include "save_pace.hpp"

namespace barkonce {

// The sources and the detector of a log check, and its memory of both. One thread uses it at a time.
class LogReader {
 public:
  LogReader(std::string checkpoint, bool daemon) : memory_(std::move(checkpoint)), daemon_(daemon) {}

  // Call these between reads.
  void shift(Duration step);
  // If `unread_too`, what the logs hold until they have been read to their end does not count either.
  void forget(const std::set<std::string>& instances, bool unread_too);
  std::optional<std::string> save_rest(const LogCheck& check);  // Unset if all is saved.

  void read(const LogCheck& check, const Run& run) noexcept;

  // What the latest read found, and what to wait for.
  CheckResult report;
  std::vector<int> descriptors;
  std::optional<Duration> again;

  // Makes `checkpoint` say that these are forgotten, for when no reader can be asked to save.
  static std::string with_forgotten(const std::string& checkpoint, const std::set<std::string>& instances);

 private:
  struct Input {
    const char* name;
    std::function<std::unique_ptr<logs::Source>(const logs::Following&)> follow;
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
  void look_again_in(Duration wait) { again = std::min(again.value_or(wait), wait); }

  std::string memory_;
  bool daemon_;
  std::unique_ptr<Detector> detector_;
  std::vector<Input> inputs_;
  std::set<std::string> failing_;  // As the reports so far have it.
  SavePace pace_;
  Duration pause_{};  // It grows for as long as it is blind.

  // These are kept until they are saved, since a read that throws goes back to `memory_`.
  std::set<std::string> closed_;
  bool closing_unread_ = false;
  Duration step_{};
  Duration step_applied_{};
};

}  // namespace barkonce
