#pragma once

#include "barkonce/engine/engine.hpp"

// The present state of the alerts, as `status` and the chat show it.
namespace barkonce {

struct StatusRow {
  std::string alert;
  std::string state;
  Time since;
  std::string summary;
  Severity severity = Severity::critical;
  bool on = false;
  bool flapping = false;
  std::optional<SuppressionKind> suppressed_by;
};

std::vector<StatusRow> status_rows(const Engine& engine, Time now);  // By key.

}  // namespace barkonce
