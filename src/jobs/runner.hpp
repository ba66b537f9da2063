#pragma once

#include <csignal>

#include "barkonce/model/exchange.hpp"
#include "stdin_replay.hpp"

namespace barkonce {

// Runs the attempts of a job as if barkonce were not in between: with the same process group, terminal,
// environment and descriptors, and with signals forwarded. Only standard output is held back.
// It takes over this process's signals and children for as long as it exists.
class JobRunner {
 public:
  struct RunResult {
    Exit exit;  // `errors` holds the end of standard error, which was also forwarded.
    Spool output;
  };

  explicit JobRunner(bool may_repeat);
  ~JobRunner();

  RunResult run(std::vector<std::string> arguments, std::optional<Duration> timeout);
  void sleep(Duration duration);                    // It returns early on a stop signal.
  int stop_signal() const { return stop_signal_; }  // The signal that asked us to stop, or 0.

 private:
  class JobProcess;

  void forward_signals(pid_t child);

  StdinReplay input_;
  sigset_t mask_before_{};
  Descriptor signals_;
  int stop_signal_ = 0;
};

}  // namespace barkonce
