#pragma once

#include "barkonce/runtime/api.hpp"
#include "core.hpp"

namespace barkonce {

// Runs the checks, each on its own schedule, and hands their results to the core.
class Scheduler {
 public:
  struct Hooks {
    std::function<Time()> now;
    Task changed;
  };

  // Only a daemon repeats its checks; otherwise they run when asked.
  Scheduler(IoServices& io, Core& core, Hooks hooks, bool daemon);
  ~Scheduler();

  void configure(const std::vector<CheckSettings>& checks);
  void run(const std::string& name, Task done = {});  // `done` follows a run that begins from now on.
  void run_all(Task done);
  void ping(const std::string& name, const Ping& ping, Task done);
  // These alerts were closed by hand. The check's checkpoint changes with them, and `done` follows its next
  // run.
  void forget(const std::string& name, const std::set<std::string>& instances, Task done);
  void clock_stepped(Duration step);
  void stalled() { last_stall_ = steady_time(); }  // barkonce itself has not been running.

  bool idle() const { return running_ == 0; }
  const CheckStatus* find(const std::string& name) const;
  std::vector<const CheckStatus*> all() const;

  static std::string checkpoint_name(const std::string& check) { return "check:" + check; }

 private:
  struct Slot : CheckStatus, std::enable_shared_from_this<Slot> {
    bool started = false;
    bool running = false;
    int extensions = 0;  // How often this run was repeated, or given longer, for delays of our own.
    bool again = false;
    Duration due{};    // On the steady clock,
    Duration began{};  // as is this.
    Time began_at;
    Duration stepped{};  // How far the wall clock has jumped during this slice.
    CheckResult gathered;
    std::vector<Task> on_this_run;
    std::vector<Task> on_next_run;
    Loop::Handle timer;
    Loop::Handle overdue;
  };

  Check& started(Slot& slot);
  void retire(Slot& slot);
  void store_checkpoint(Slot& slot);
  void arm(Slot& slot);
  void begin(Slot& slot);
  void run_slice(Slot& slot);
  void expect_end(Slot& slot, Duration from);
  void receive(Slot& slot, CheckResult report);
  void submit(Slot& slot, CheckResult report);
  void give_up_on(Slot& slot);

  IoServices& io_;
  Core& core_;
  Hooks hooks_;
  bool daemon_;
  int running_ = 0;
  Duration last_stall_{};
  std::map<std::string, std::shared_ptr<Slot>> slots_;
};

}  // namespace barkonce
