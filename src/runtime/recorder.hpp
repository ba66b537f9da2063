#pragma once

#include "barkonce/store/store.hpp"
#include "barkonce/system/loop.hpp"
#include "core.hpp"

namespace barkonce {

// Stores the core's changes off the loop, one transaction at a time. What changes meanwhile goes together
// in the next. A transaction that fails is retried until it succeeds.
class Recorder {
 public:
  using Stored = std::function<void(bool)>;
  struct Hooks {
    std::function<Time()> now;
    Task progress;                                           // A transaction has ended: call `write` again.
    std::function<void(const Store::Condition&)> condition;  // After each use of the store, and at a hang.
  };
  Recorder(Loop& loop, Core& core, Store store, Hooks hooks);

  void write();  // Starts a transaction if one is due and none is going.

  // Calls back once all changes so far are on disk; with false if the store fails, or stalls for 2 s.
  void when_stored(Stored stored);

  // These only request work. The next `write` begins it.
  void write_minor_changes();  // Those that need no transaction of their own.
  void write_checkpoints();
  void prune(Time cutoff);
  void check_store();

  // Work on the database, off the loop, once all changes are stored. `done` gets its error, or an empty text.
  struct Job {
    std::function<void(Store&)> work;
    std::function<void(const std::string&)> done;
  };
  void add(Job job) { jobs_.push_back(std::move(job)); }

  bool idle() const { return !batch_ && jobs_.empty() && !due(); }
  // The database is not being written.
  bool failing() const { return stuck_ || !condition_.failure.empty(); }
  // Changes wait for a write that hangs, or that the store could not put anywhere.
  bool stuck() const { return stuck_; }
  // The stored state will outlive this process.
  bool durable() const { return !stuck_ && !condition_.in_memory; }

 private:
  bool due() const;
  void watch_for_stall();
  void end_stall_watch(const std::string& error);
  void report_condition(const std::string& error);
  void attempt();
  void finished(const std::string& error);
  void run_job();
  void prune_step();
  void fail_waiters();

  Loop& loop_;
  Core& core_;
  std::shared_ptr<Store> store_;
  Store::Condition condition_;
  Hooks hooks_;
  std::shared_ptr<const Batch> batch_;  // The batch that is being written.
  std::vector<Stored> on_this_batch_;
  std::vector<Stored> on_next_batch_;
  std::size_t minor_changes_ = 0;
  bool checkpoints_ = false;
  std::deque<Job> jobs_;
  bool job_running_ = false;
  std::optional<Time> cutoff_;
  bool stuck_ = false;
  bool stalled_ = false;
  Loop::Handle stall_;
  Loop::Handle retry_;
};

}  // namespace barkonce
