#pragma once

#include "cause_finder.hpp"

namespace barkonce::detect {

// The crash-loop state machine. Each worker of a service goes through these states:
//
//   running --exit--> exited --restart, or a start soon after--> running   (counts one restart)
//   running --stop--> stopping --exit, start--> running                    (counts nothing)
//
// "Exited" is an entry in `Service::pending_exits`, and "stopping" is one in `Service::stop_requests`.
// The service begins to fail when enough restarts fall in a window, or when its supervisor gives up or backs
// off. It recovers after `Service::recovery_time` without a crash, but not while it is down. All times are
// those of the events. Each change of verdict is queued for `take`.
class Lifecycle {
 public:
  Lifecycle(const LoopSettings& settings, const Causes& causes, ServiceRegistry& registry,
            LineHistory& history)
      : settings_(settings), registry_(registry), cause_finder_{settings, causes, registry, history} {}

  void apply(Service& service, const SupervisorEvent& event);
  void apply_unnamed(const SupervisorEvent& event);  // For an event that names no service.

  bool advance(Service& service, Time at);  // Ends a loop that is over by then, and returns whether it did.
  void report(Service& service, Time at) { service.failure.report(at, emitter(service)); }
  void shift(Duration step);
  std::vector<Observation> take() { return std::exchange(observations_, {}); }

 private:
  void on_note(Service& service, const SupervisorEvent& event) const;
  void on_start(Service& service, const SupervisorEvent& event);
  void on_exit(Service& service, const SupervisorEvent& event);
  void on_restart(Service& service, const SupervisorEvent& event);
  void on_give_up(Service& service, const SupervisorEvent& event);
  bool is_restart(const SupervisorEvent& start, const Crash& exit) const;
  void record_crash(Service& service, const SupervisorEvent& event);
  void fail(Service& service, Time at, const SupervisorEvent& event, bool was_permanent);
  FailureInterval::Emit emitter(const Service& service);

  const LoopSettings& settings_;
  ServiceRegistry& registry_;
  CauseFinder cause_finder_;
  std::optional<SupervisorEvent> unnamed_note_;
  std::map<const Supervisor*, Time> booted_;
  std::vector<Observation> observations_;
};

}  // namespace barkonce::detect
