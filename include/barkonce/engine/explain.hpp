#pragma once

#include "barkonce/engine/alerts.hpp"

namespace barkonce {

// Where an alert stands, in plain sentences.
struct Explanation {
  std::string seen;    // What was last seen.
  std::string reason;  // The rule that applies.
  std::string next;    // What would bring the next message.
  std::optional<Time> next_message;
};

Explanation explain(const Alerts& alerts, const Alert& alert, Time now);

// One line for a list of alerts.
std::string summary_of(const Alert& alert);

}  // namespace barkonce
