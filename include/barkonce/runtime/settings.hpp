#pragma once

#include "barkonce/checks/check.hpp"
#include "barkonce/config/document.hpp"
#include "barkonce/delivery/destination.hpp"
#include "barkonce/engine/alerts.hpp"
#include "barkonce/runtime/listen.hpp"

namespace barkonce {

struct CheckSettings {
  std::string name;
  std::string kind;
  std::shared_ptr<Check> check;
  Duration every = 30s;
  Duration timeout = 10s;
  std::string fingerprint;  // Of the check's own settings; while it stays the same, a reload keeps the check.
};

struct Deadman {
  Request ping;
  Duration every = 1min;
};

// A whole configuration, checked and typed.
struct Settings {
  std::string file;
  std::string database;
  Rulebook rules;
  std::vector<Destination> destinations;
  std::vector<CheckSettings> checks;  // Those that run; a `push` check is only a policy.
  Causes causes;
  std::optional<Listen> listen;
  std::optional<Deadman> deadman;
  bool json_log = false;
  std::string log_level = "info";
};

// The file that `-c` names, or else the first of the usual places.
std::string find_configuration(const std::string& given);

// Both throw config::Invalid.
Settings load_settings(const std::string& file, config::Secrets secrets);
Settings read_settings(const config::Document& document, const std::string& file);

}  // namespace barkonce
