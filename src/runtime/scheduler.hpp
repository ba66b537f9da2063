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
  // Removes instances that were resolved by hand from the check's state. `done` follows its next run.
  void forget(const std::string& name, const std::set<std::string>& instances, Task done);
  void clock_stepped(Duration step);
  void stalled() { last_stall_ = steady_time(); }  // barkonce itself has not been running.

  bool idle() const { return running_ == 0; }
  const CheckStatus* find(const std::string& name) const;
  std::vector<const CheckStatus*> all() const;

  static std::string checkpoint_name(const std::string& check) { return "check:" + check; }

 private:
  struct Entry : CheckStatus, std::enable_shared_from_this<Entry> {
    bool started = false;
    bool running = false;
    int extensions = 0;  // How often this run was repeated, or given longer, for delays of our own.
    bool rerun = false;  // Another run was requested during this one.
    Duration due{};      // The next run, on the steady clock.
    Duration began{};    // The start of this run, on the steady clock.
    Time began_at;
    Duration stepped{};  // How far the wall clock has jumped during this slice.
    CheckResult gathered;
    std::vector<Task> on_this_run;
    std::vector<Task> on_next_run;
    Loop::Handle timer;
    Loop::Handle overdue;
  };

  Check& start_once(Entry& entry);
  void remove(Entry& entry);
  void store_checkpoint(Entry& entry);
  void schedule_next(Entry& entry);
  void begin(Entry& entry);
  void run_slice(Entry& entry);
  void set_deadline(Entry& entry, Duration from);
  void receive(Entry& entry, CheckResult result);
  void submit(Entry& entry, CheckResult result);
  void report_stuck(Entry& entry);

  IoServices& io_;
  Core& core_;
  Hooks hooks_;
  bool daemon_;
  int running_ = 0;
  Duration last_stall_{};
  std::map<std::string, std::shared_ptr<Entry>> entries_;
};

}  // namespace barkonce
