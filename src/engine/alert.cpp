#include "barkonce/engine/alert.hpp"

#include "barkonce/model/text.hpp"

namespace barkonce {

std::string_view Alert::status() const {
  if (state.verdict == Verdict::unknown) return "unknown";
  return state.on ? "firing" : state.open() ? "pending" : "ok";
}

bool is_report_name(std::string_view name) {
  const auto check = check_of(name);
  return !check.empty() && check != own::check && !name.ends_with('/') &&
         name.size() <= longest_report_name && printable(name) == name;
}

std::string Alert::evaluated_by() const {
  return key.starts_with(own::failed_check) ? key.substr(own::failed_check.size()) : std::string(check());
}

Labels Alert::labels() const {
  Labels labels = finding->labels;
  if (source == Source::posted) return labels;
  labels.add("alertname", check());
  if (!instance().empty()) labels.add("instance", instance());
  labels.add("severity", name_of(state.severity));
  return labels;
}

}  // namespace barkonce
