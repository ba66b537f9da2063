#pragma once

#include <map>

#include "barkonce/engine/silence.hpp"

namespace barkonce {

// All that the engine takes from a configuration.
struct RuleSet {
  std::string host;
  std::map<std::string, Policy, std::less<>> checks;
  Policy pushed;  // For a name that has no section.
  Policy own;     // For barkonce's alerts about itself.
  Policy hosts;   // For other hosts that have gone silent.
  std::vector<std::string> channels;
  std::vector<Maintenance> maintenance;
  Duration retention = 400 * 24h;
  // False if the configuration has errors. A missing check may then have a mistake, and not be removed.
  bool complete = true;

  const Policy& policy(std::string_view key) const {
    if (const auto found = checks.find(key); found != checks.end()) return found->second;
    const auto check = check_of(key);
    if (const auto found = checks.find(check); found != checks.end()) return found->second;
    return key.starts_with(own::silent_host) ? hosts : check == own::check ? own : pushed;
  }
};

}  // namespace barkonce
