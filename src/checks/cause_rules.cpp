#include "barkonce/checks/check.hpp"

namespace barkonce {

std::vector<CauseRule> read_cause_rules(const config::Section& root) {
  std::vector<CauseRule> rules;
  for (const auto& table : root.tables("cause")) {
    table.require("pattern");
    table.require("class");
    CauseRule rule{table.text("pattern").value_or(""),
                   table.choice<CauseClass>("class").value_or(CauseClass::unknown),
                   table.text("advice").value_or("")};
    if (const auto problem = pattern_problem(rule.pattern)) {
      table.error("pattern", "is not a valid pattern: " + *problem);
    } else if (!rule.pattern.empty() && table.errors().empty()) {
      rules.push_back(std::move(rule));
    }
  }
  return rules;
}

}  // namespace barkonce
