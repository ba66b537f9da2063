#pragma once

#include "barkonce/store/state.hpp"

namespace barkonce {

// The engine and the outbox, joined. It does no I/O, so a simulation can drive it as the daemon does.
class Core {
 public:
  struct Options {
    bool runs_checks = true;
    bool hurried = false;
    std::function<double()> jitter = random_jitter;
    std::function<void(const Event&)> on_event;
    std::size_t unshelved = Outbox::usually_unshelved;
  };
  // Shipments and actions must wait until the batch that is taken next has been stored.
  struct Work {
    std::vector<Shipment> shipments;
    std::vector<Action> actions;
    std::set<std::string> checks_to_run;
  };

  Core(Rulebook rules, std::vector<Destination> destinations, State state, const Options& options, Time now);
  Core(const Core&) = delete;
  void configure(Rulebook rules, std::vector<Destination> destinations, Time now);

  Alerts& alerts() { return alerts_; }
  Outbox& outbox() { return outbox_; }

  std::string checkpoint(const std::string& owner) const;
  void remember(const std::string& owner, std::string checkpoint, bool urgent);
  void forget_all_but(const std::set<std::string>& owners);

  // One of barkonce's alerts about itself; without a problem it is ok.
  void judge_self(const std::string& key, std::optional<Finding> problem, Time now);
  // The same for something that happened and has no recovery. It ends an hour after the last call.
  void raise_notice(const std::string& key, Finding finding, Time now);
  void report_gap(const std::string& check, const std::string& what, Time now);
  void retry(const Consignment& dead, const std::optional<Event>& recovery, Time now);
  void shift(Duration step, Time now);
  void store_everything(Time now);  // Counts all state as changed, for a database that has lost rows.

  Work advance(Time now, bool ship = true);
  std::optional<Time> next_advance(Time now) const;

  bool has_changes() const;
  bool has_memories() const { return !changed_memories_.empty(); }
  Batch take_batch(std::size_t minor_changes, Time now);

 private:
  void absorb(Time now);
  std::vector<Event> alerts_that_are_on() const;

  std::function<void(const Event&)> on_event_;
  Alerts alerts_;
  Outbox outbox_;
  std::map<std::string, std::string> memories_;
  std::map<std::string, std::optional<std::string>> changed_memories_;
  bool urgent_memory_ = false;
  Work work_;
};

}  // namespace barkonce
