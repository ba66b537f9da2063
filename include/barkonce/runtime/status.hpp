#pragma once

#include <nlohmann/json_fwd.hpp>

#include "barkonce/delivery/destination.hpp"
#include "barkonce/engine/engine.hpp"

// The present state as the terminal, the web page and the chat all show it.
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

nlohmann::ordered_json status_json(const StatusRow& row);
nlohmann::ordered_json health_json(const std::string& channel, const ChannelHealth& health, Time now);

}  // namespace barkonce
