#pragma once

#include <csignal>

#include "barkonce/model/exchange.hpp"
#include "input.hpp"

namespace barkonce {

// Runs a command as if barkonce were not in between: same process group, terminal, environment and
// descriptors, with signals passed on. Only its standard output is kept back.
class Runner {
 public:
  struct Ran {
    Exit exit;  // With the end of its standard error, which was also passed on.
    Spool output;
  };

  explicit Runner(bool may_repeat);
  ~Runner();

  Ran run(std::vector<std::string> arguments, std::optional<Duration> timeout);
  void pause(Duration duration);                  // Ends early if we are told to stop.
  int stopped_by() const { return stopped_by_; }  // The signal that told us to stop, or 0.

 private:
  pid_t spawn(std::vector<std::string>& arguments, int output, int errors);
  void take_signals(pid_t child);

  Input input_;
  sigset_t mask_before_{};
  Descriptor signals_;
  int stopped_by_ = 0;
};

}  // namespace barkonce
