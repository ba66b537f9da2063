#pragma once

#include "barkonce/engine/rule_set.hpp"

namespace barkonce {

// Decides which channels an alert's event is for. Fallbacks and `min_severity` belong to delivery.
class Router {
 public:
  explicit Router(const RuleSet& rules) : rules_(rules) {}

  Route route(const Alert& alert, const Decision& decision) const;

 private:
  const RuleSet& rules_;
};

}  // namespace barkonce
