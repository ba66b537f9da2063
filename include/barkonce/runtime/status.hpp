#pragma once

#include <nlohmann/json_fwd.hpp>

#include "barkonce/delivery/destination.hpp"
#include "barkonce/engine/alerts.hpp"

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
  std::optional<Hold> held;
};

std::vector<StatusRow> status_rows(const Alerts& alerts, Time now);  // By key.

nlohmann::ordered_json status_json(const StatusRow& row);
nlohmann::ordered_json health_json(const std::string& channel, const ChannelHealth& health, Time now);

}  // namespace barkonce
