#include "barkonce/engine/alert.hpp"

#include "barkonce/model/text.hpp"

namespace barkonce {

std::string_view Alert::status() const {
  if (state.seen == Verdict::unknown) return "unknown";
  return state.on ? "firing" : state.open() ? "pending" : "ok";
}

bool is_report_name(std::string_view name) {
  const auto check = check_of(name);
  return !check.empty() && check != own::check && !name.ends_with('/') &&
         name.size() <= longest_report_name && printable(name) == name;
}

Labels Alert::labels() const {
  Labels labels = finding().labels;
  if (source == Source::posted) return labels;
  add_label(labels, "alertname", check());
  if (!instance().empty()) add_label(labels, "instance", instance());
  add_label(labels, "severity", name_of(state.severity));
  return labels;
}

}  // namespace barkonce
