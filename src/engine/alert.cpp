#include "barkonce/engine/alert.hpp"

#include <algorithm>

namespace barkonce {

std::string_view Alert::instance() const {
  return std::string_view(key).substr(std::min(key.size(), check().size() + 1));
}

std::string_view Alert::status() const {
  if (state.seen == Verdict::unknown) return "unknown";
  return state.on ? "firing" : state.open() ? "pending" : "ok";
}

std::string Alert::label(std::string_view name) const {
  const auto found = std::ranges::find(finding.labels, name, &Labels::value_type::first);
  if (found != finding.labels.end()) return found->second;
  if (source == Source::posted) return {};
  // Other alerts get the labels that a label silence would look for.
  if (name == "alertname") return std::string(check());
  if (name == "instance") return std::string(instance());
  return name == "severity" ? std::string(name_of(state.severity)) : "";
}

}  // namespace barkonce
