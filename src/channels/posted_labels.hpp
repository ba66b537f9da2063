#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "barkonce/model/observation.hpp"

namespace barkonce::channels {

// The labels under which each alert was posted. Alertmanager identifies an alert by its labels, so an
// alert that is resolved under different labels would fire forever.
class PostedLabels {
 public:
  struct Entry {
    std::string labels;  // As JSON.
    Severity severity = Severity::critical;
    Time since;
    std::optional<Time> ended;
    Time forget_at;  // Set when it ends.
  };

  explicit PostedLabels(std::string_view checkpoint);
  std::string checkpoint() const;

  // The first labels stay, unless the severity rises: routes depend on it, so that makes a new alert.
  void fire(const std::string& alert, const Entry& entry, Time now);
  void end(const std::string& alert, Time ended, Time now);
  // Ends the alerts that are not among `firing`, and forgets those that ended long enough ago.
  void keep_only(const std::set<std::string>& firing, Time now);

  using Entries = std::map<std::string, std::vector<Entry>>;  // Only an alert's last entry can fire.
  const Entries& entries() const { return entries_; }

 private:
  Entries entries_;
};

}  // namespace barkonce::channels
