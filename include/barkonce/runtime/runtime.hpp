#pragma once

#include "barkonce/runtime/recorder.hpp"
#include "barkonce/runtime/scheduler.hpp"

namespace barkonce {

class ChatPoller;

// The owner of the state: it joins the core to the clock, the checks, the disk and the channels.
// Only a process that holds the Ownership of the database may make one.
class Runtime {
 public:
  enum class Mode {
    daemon,
    once,    // Runs the checks when asked, and delivers what it can.
    errand,  // Carries out one order, and delivers what it can.
    clerk,   // Carries out one order, and sends nothing.
  };

  // A process that is there for one report names it, and then need not load every alert.
  Runtime(World& world, Settings settings, Mode mode, const std::string& only_report = "");
  ~Runtime();

  void reload(Settings settings);
  // Calls back when nothing is left to wait for and all is stored; with false if only in memory.
  // A daemon stops its checks first, and gives messages in flight a few seconds.
  void finish(std::function<void(bool)> done);

  // To change something: read `now`, call the core, and then call `changed` or `when_stored`.
  Time now();
  void changed();
  void when_stored(Recorder::Stored stored);

  World& world() { return world_; }
  Core& core() { return *core_; }
  Scheduler& scheduler() { return *scheduler_; }
  Recorder& recorder() { return *recorder_; }
  const Settings& settings() const { return settings_; }
  Mode mode() const { return mode_; }
  bool leaving() const { return leaving_ || closed_; }  // It takes no more orders.
  bool partial() const { return partial_; }             // It has loaded only what reports can touch.
  Time started() const { return started_; }

  // Why barkonce cannot see, speak or remember just now; empty if it can.
  std::string trouble();

 private:
  void judge_store(const Store::Condition& condition);
  void apply_settings();
  void notice_stall(Time wall);
  void tick();
  void pump();
  void send(Shipment shipment);
  void act(Action action);
  void keep_house();
  void try_to_finish();

  World& world_;
  Settings settings_;
  Mode mode_;
  Time started_;
  Duration clock_offset_;
  Duration last_awake_{};  // On the steady clock.
  bool partial_ = false;
  std::unique_ptr<Core> core_;
  std::unique_ptr<Recorder> recorder_;
  std::unique_ptr<Scheduler> scheduler_;
  std::vector<std::shared_ptr<ChatPoller>> pollers_;
  std::string store_error_;
  Time store_judged_;
  Time shortage_told_;
  bool pump_posted_ = false;
  int actions_ = 0;
  int house_rounds_ = 0;
  unsigned ticks_ = 0;
  std::optional<Time> wakes_at_;
  Loop::Handle wake_;
  Loop::Handle tick_;
  Loop::Handle house_;
  Loop::Handle deadman_;
  Loop::Handle last_call_;
  std::function<void(bool)> finished_;
  bool leaving_ = false;
  bool closed_ = false;
  bool out_of_time_ = false;
};

}  // namespace barkonce
