#pragma once

#include "barkonce/runtime/api.hpp"
#include "clock.hpp"
#include "intake.hpp"
#include "recorder.hpp"
#include "scheduler.hpp"

namespace barkonce {

// The owner of the state: it joins the core to the clock, the checks, the disk and the channels.
// Only a process that holds `Lock::owner` may make one.
class Runtime final : public RuntimeApi {
 public:
  struct Role {
    bool stays = false;  // It keeps running, so it repeats its checks and can wait out an outage.
    bool runs_checks = false;
    bool sends = true;
    std::string only_report;  // If the process is there for this one report, it need not load every alert.
  };

  Runtime(IoServices& io, Settings settings, Role role);

  void reload(Settings settings);
  void clean_up();  // Forgets old alerts and silences, and prunes the history.
  // Both call back when all is stored; with false if it is only in memory. `drain` first sends all that can
  // be sent. `stop` ends the checks, and only gives messages in flight a few seconds.
  void drain(std::function<void(bool)> done);
  void stop(std::function<void(bool)> done);

  // To change something: read `now`, call the core, and then call `changed` or `when_stored`.
  Core& core() { return *core_; }
  void changed();
  void when_stored(Recorder::Stored stored);

  IoServices& io() { return io_; }
  Scheduler& scheduler() { return *scheduler_; }
  Recorder& recorder() { return *recorder_; }
  Intake& intake() { return intake_; }
  const Role& role() const { return role_; }
  bool partial() const { return partial_; }  // It has loaded only what reports can touch.

  Loop& loop() override { return io_.loop(); }
  Time now() override { return clock_->now(); }
  const Settings& settings() const override { return settings_; }
  const Engine& engine() const override { return core_->engine(); }
  const Outbox& outbox() const override { return core_->outbox(); }
  std::vector<const CheckStatus*> checks() const override { return scheduler_->all(); }
  Time started() const override { return started_; }
  bool store_failing() const override { return recorder_->failing(); }
  bool stopping() const override { return stopping_; }
  std::string trouble() override;
  void execute(const control::Remote& command, control::Respond respond) override;
  void execute(const control::Local& command, control::Respond respond) override;

 private:
  void apply_settings();
  void clock_stepped(Duration step, Time now);
  void stalled(Duration length, Time now);
  void store_used(const Store::Condition& condition);
  void do_due_work();
  void send(OutgoingMessage message);
  void run_action(Action action);
  void try_to_finish();

  IoServices& io_;
  Settings settings_;
  Role role_;
  Time started_ = wall_time();
  bool partial_ = false;
  std::optional<Clock> clock_;
  std::unique_ptr<Core> core_;
  std::optional<Recorder> recorder_;
  std::optional<Scheduler> scheduler_;
  Intake intake_{*this};
  std::string store_error_;
  Time store_alert_set_;
  Time shortage_alert_raised_;
  bool work_posted_ = false;
  int running_actions_ = 0;
  std::optional<Time> wakes_at_;
  Loop::Handle wake_;
  Loop::Handle deadline_;
  std::function<void(bool)> finished_;
  bool stopping_ = false;
  bool out_of_time_ = false;
};

}  // namespace barkonce
