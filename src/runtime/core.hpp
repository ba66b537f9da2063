#pragma once

#include "barkonce/store/state.hpp"

namespace barkonce {

// The engine and the outbox, joined. It does no I/O, so a simulation can drive it as the daemon does.
class Core {
 public:
  struct Options {
    bool runs_checks = true;
    bool one_shot = false;
    std::function<double()> jitter = random_jitter;
    std::function<void(const Event&)> on_event;
  };
  // Messages and actions must wait until the batch that is taken next has been stored.
  struct Work {
    std::vector<OutgoingMessage> messages;
    std::vector<Action> actions;
    std::set<std::string> checks_to_run;
  };

  Core(RuleSet rules, std::vector<Destination> destinations, State state, const Options& options, Time now);
  Core(const Core&) = delete;
  void configure(RuleSet rules, std::vector<Destination> destinations, Time now);

  Engine& engine() { return engine_; }
  Outbox& outbox() { return outbox_; }

  std::string checkpoint(const std::string& name) const;
  void set_checkpoint(const std::string& name, std::string checkpoint, bool urgent);
  void keep_only_checkpoints(const std::set<std::string>& names);

  // One of barkonce's alerts about itself; without a problem it is ok.
  void set_own_alert(const std::string& key, std::optional<Finding> problem, Time now);
  // The same for something that happened and has no recovery. It ends an hour after the last call.
  void raise_own_alert(const std::string& key, Finding finding, Time now);
  void report_gap(const std::string& check, const std::string& what, Time now);
  void retry(const EventWithDeliveries& dead, const std::optional<Event>& recovery, Time now);
  void shift(Duration step, Time now);
  void store_everything(Time now);  // Counts all state as changed, for a database that has lost rows.

  Work advance(Time now, bool send = true);
  std::optional<Time> next_advance(Time now) const;

  bool has_changes() const;
  bool has_checkpoints() const { return !changed_checkpoints_.empty(); }
  Batch take_batch(std::size_t minor_changes, Time now);

 private:
  void exchange_effects(Time now);
  std::vector<Event> alerts_that_are_on();

  std::function<void(const Event&)> on_event_;
  Engine engine_;
  Outbox outbox_;
  std::map<std::string, std::string> checkpoints_;
  std::map<std::string, std::optional<std::string>> changed_checkpoints_;
  bool urgent_checkpoint_ = false;
  Work work_;
};

}  // namespace barkonce
