#pragma once

#include "barkonce/model/exchange.hpp"
#include "barkonce/model/observation.hpp"

namespace barkonce {

struct EscalationStep {
  Duration after;
  std::vector<std::string> notify;
};

// The restart breaker's commands. `{service}` in an argument stands for the instance.
struct StopPolicy {
  Command stop;
  std::optional<Command> resume;
  Duration resume_after = 10min;
};

// How the alerts of one check behave.
struct Policy {
  Duration fire_after = 0s;
  Duration recover_after = 2min;
  Duration unknown_after = 5min;
  Duration flap_window = 60min;
  std::optional<Duration> repeat = 60min;  // Unset: never.
  Severity severity = Severity::critical;
  bool notify_recovery = false;
  std::vector<std::string> notify;
  std::vector<std::string> depends_on;
  std::vector<EscalationStep> escalate;  // Earliest first.
  Labels labels;
  std::optional<StopPolicy> on_permanent;
  bool polled = false;  // A check of this name runs, so it can be asked to run again.
};

}  // namespace barkonce
