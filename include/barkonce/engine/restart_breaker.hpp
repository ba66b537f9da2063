#pragma once

#include "barkonce/engine/event_log.hpp"
#include "barkonce/engine/suppressor.hpp"

namespace barkonce {

// A command to run for an alert. It must not run before the state that asks for it is stored.
struct Action {
  std::string key;
  Command command;
};

// Applies `on_permanent`: it stops a service whose restarts cannot help, and starts it again later. It keeps
// its state in `Alert::stop` and runs nothing itself. An action runs at most once, even across a crash.
class RestartBreaker {
 public:
  RestartBreaker(const RuleSet& rules, AlertTable& alerts, const Suppressor& suppressor, EventLog& events,
                 Time now);

  // A service that the breaker stopped looks ok to its check. This keeps it failing until it runs again.
  void correct(Alert& alert, Observation& observation);
  void stop_if_looping(Alert& alert, const ServiceRuns& runs, Time now);
  std::optional<Time> resumes_at(const Alert& alert) const;
  void resume_if_due(Alert& alert, Time now);
  void finished(Alert& alert, const Action& action, const Exit& exit, Time now);

  std::vector<Action> take_actions() { return std::exchange(actions_, {}); }

 private:
  const RuleSet& rules_;
  AlertTable& alerts_;
  const Suppressor& suppressor_;
  EventLog& events_;
  std::vector<Action> actions_;
};

}  // namespace barkonce
