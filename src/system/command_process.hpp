#pragma once

#include <mutex>
#include <set>

#include "barkonce/system/subprocess.hpp"

namespace barkonce {

// One run of a configured command, in a session of its own. A timeout kills everything that it started.
class CommandProcess : Subprocess {
 public:
  explicit CommandProcess(Command command);

  Exit run();         // Blocks until the command exits or times out.
  void reap() const;  // Call it after `run`. It blocks while the kernel cannot end a killed command.
  void cancel();      // Kills the command, now or as soon as it has started. Any thread may call it.

 private:
  // Keeps the beginning and the end of a stream.
  struct Capture {
    void append(std::string_view bytes);
    std::string take();

    std::string text;
    bool truncated = false;
  };

  void spawn(int output, int errors) override;
  int exit_descriptor() const override { return pidfd_.get(); }
  std::optional<siginfo_t> try_wait() override;
  pollfd input_event() const override { return {stdin_.get(), POLLOUT}; }
  void feed_input() override;
  void on_output(std::string_view bytes) override { stdout_.append(bytes); }
  void on_errors(std::string_view bytes) override { stderr_.append(bytes); }
  void terminate() override;
  void kill() override { kill_tree(terminated_); }

  std::set<pid_t> process_tree(const std::set<pid_t>& known) const;
  void kill_tree(std::set<pid_t> members) const;

  Command command_;
  std::string marker_;  // This environment entry identifies a descendant that has left the process group.
  Descriptor pidfd_;
  Descriptor stdin_;
  std::string_view unwritten_;
  Capture stdout_;
  Capture stderr_;
  std::set<pid_t> terminated_;

  std::mutex mutex_;  // It guards the members below against `cancel`.
  pid_t pid_ = 0;
  bool finished_ = false;
  bool cancelled_ = false;
};

}  // namespace barkonce
