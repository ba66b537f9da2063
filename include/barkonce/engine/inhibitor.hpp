#pragma once

#include <set>

#include "barkonce/engine/alert_table.hpp"
#include "barkonce/engine/rule_set.hpp"

namespace barkonce {

// Applies `depends_on`: a parent alert that is ON inhibits its children. A parent is written as an alert's
// key, as a glob on the keys of one check, or as a check's name. `{instance}` stands for the child's
// instance.
class Inhibitor {
 public:
  Inhibitor(const RuleSet& rules, const AlertTable& alerts) : rules_(rules), alerts_(alerts) { configure(); }
  void configure();  // Call it after the rules have changed.

  const Alert* firing_parent(const Alert& child) const;  // Null if the child is not inhibited.

  // A child can fail just before its parent does, or be judged on a run from just before its parent
  // recovered. So before it notifies, it waits for a parent that is failing, and for these checks to run.
  bool has_failing_parent(const Alert& child) const;
  std::set<std::string> checks_to_wait_for(const Alert& child, Time now) const;
  std::vector<const Alert*> children_waiting_on(std::string_view check) const;

  void check_ran(const std::string& check, Time began) { times_[check].began = began; }
  void alert_recovered(std::string_view check, Time now);
  void shift(Duration step);

 private:
  struct CheckTimes {
    Time began;      // When its latest finished run began.
    Time recovered;  // When one of its alerts last turned OFF.
  };

  const Alert* find_parent(const Alert& child, bool (*wanted)(const AlertState&)) const;
  CheckTimes times_of(std::string_view check) const;

  const RuleSet& rules_;
  const AlertTable& alerts_;
  std::map<std::string, CheckTimes, std::less<>> times_;
  std::multimap<std::string, std::string, std::less<>> children_;  // From a parent check to a child check.
};

}  // namespace barkonce
