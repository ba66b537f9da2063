#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "barkonce/model/observation.hpp"

namespace re2 {
class RE2;
}

namespace barkonce {

// Whether a retry can help. The values follow the error classes of delivery.
enum class Retry : std::uint8_t { none, transient, account, request };
constexpr auto spellings(Retry) { return std::array{"none", "transient", "account", "request"}; }

// A user's `[[cause]]`. It has priority over the built-in rules.
struct CauseRule {
  std::string pattern;
  CauseClass kind = CauseClass::unknown;
  std::string advice;
};

struct Diagnosis {
  Cause cause;         // Its line is masked and bounded; empty if no line looks like a failure.
  std::string advice;  // A whole sentence; empty if there is none to give.
  Retry retry = Retry::none;
};

// Finds out why a program failed from what it printed. Built-in rules are compiled on first use.
// Copies are cheap, and all methods are thread-safe.
class Causes {
 public:
  Causes() = default;
  explicit Causes(const std::vector<CauseRule>& rules);

  // `output` ends where the program did; put standard error last. `status` is 128 + N for signal N.
  Diagnosis diagnose(std::string_view output, std::optional<int> status) const;
  Diagnosis diagnose(std::span<const std::string_view> lines, std::optional<int> status) const;

  // Classifies one line that is known to matter, whatever its level. The result always quotes it.
  Diagnosis explain(std::string_view line) const;

  // Classifies a line by the user's rules alone. Returns nothing if none matches.
  std::optional<Diagnosis> by_user_rule(std::string_view line) const;

  struct CompiledRule {
    std::shared_ptr<const re2::RE2> pattern;
    CauseRule rule;
  };

 private:
  std::vector<CompiledRule> user_rules_;
};

// Why `pattern` is not valid RE2, if it is not.
std::optional<std::string> pattern_problem(const std::string& pattern);

}  // namespace barkonce
