#pragma once

#include <sys/types.h>

#include <mutex>
#include <set>

#include "barkonce/model/exchange.hpp"

namespace barkonce {

// One run of a command, with everything that it starts.
class Child {
 public:
  explicit Child(Command command);

  Exit run();         // Blocks until the command ends or its time is up.
  void reap() const;  // After `run`. Blocks for as long as the kernel cannot end a killed command.
  void abandon();     // From any thread: kills it, now or as soon as it has started.

 private:
  int spawn(int input, int output, int errors);
  bool has_ended(Exit& exit) const;
  std::set<pid_t> family(const std::set<pid_t>& known) const;
  void kill_family(std::set<pid_t> members) const;

  Command command_;
  std::string mark_;  // In its environment, by which a descendant that left the group is known.
  std::mutex mutex_;
  pid_t pid_ = 0;
  bool finished_ = false;
  bool abandoned_ = false;
};

}  // namespace barkonce
