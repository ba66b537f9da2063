#pragma once

#include "barkonce/checks/check.hpp"
#include "barkonce/config/document.hpp"
#include "barkonce/delivery/destination.hpp"
#include "barkonce/engine/engine.hpp"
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

// A whole configuration, checked and typed. If it has problems, this holds the parts that can work.
struct Settings {
  std::string file;
  std::string database;
  RuleSet rules;
  std::vector<Destination> destinations;
  std::vector<CheckSettings> checks;  // Those that run; a `push` check is only a policy.
  Causes causes;
  std::optional<Listen> listen;
  std::optional<Deadman> deadman;
  bool json_log = false;
  std::string log_level = "info";
  bool local_users = false;                            // Other users of this machine may report their jobs.
  std::map<std::string, std::string> users_of_checks;  // Who else may report under a check's name.

  std::vector<std::string> problems;  // Each is `FILE:LINE: ...`.
  std::vector<std::string> disabled;  // The sections that cannot work, such as `check api`.
  bool empty = false;                 // It has no check, channel or listener.
  bool has_secrets = true;            // This process could read every variable and secret file.
  bool knows_database = true;  // If not, `database` is the default, and the file may have meant another.
  config::Inputs inputs;

  bool can_send() const;  // Some channel is not disabled.
};

// The file that `-c` names, or else the first of the usual places.
std::string find_configuration(const std::string& given);

std::string default_database(const std::string& file);

Settings load_settings(const std::string& file, config::Secrets secrets);
Settings read_settings(const config::Document& document, const std::string& file);

// Like `load_settings`, but an empty file is a problem too. It is for the commands that watch or report.
Settings load_settings_to_watch(const std::string& file, config::Secrets secrets = config::Secrets::required);

}  // namespace barkonce
