#pragma once

#include "barkonce/engine/engine.hpp"

namespace barkonce {

// Where an alert stands, in plain sentences.
struct Explanation {
  std::string observed;  // The latest observation.
  std::string reason;    // The rule that applies.
  std::string next;      // What would bring the next message.
  std::optional<Time> next_message;
};

Explanation explain(const Engine& engine, const Alert& alert, Time now);

// One line for a list of alerts.
std::string summary_of(const Alert& alert);

}  // namespace barkonce
