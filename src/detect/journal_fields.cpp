#include "barkonce/detect/journal_fields.hpp"

#include <algorithm>
#include <array>

#include "strings.hpp"

namespace barkonce {
namespace {

constexpr std::array<std::string_view, 14> field_names{
    "MESSAGE",      "__REALTIME_TIMESTAMP", "_HOSTNAME",     "SYSLOG_IDENTIFIER",  "_PID", "_COMM",
    "_UID",         "_TRANSPORT",           "_SYSTEMD_UNIT", "_SYSTEMD_USER_UNIT", "UNIT", "USER_UNIT",
    "CONTAINER_ID", "CONTAINER_NAME"};

std::size_t field_index(std::string_view name) {
  return std::ranges::find(field_names, name) - field_names.begin();
}

}  // namespace

void JournalFields::set(std::string_view name, std::string_view value) {
  values_.resize(field_names.size());
  if (const auto index = field_index(name); index < values_.size()) values_[index] = value;
}

const std::string& JournalFields::get(std::string_view name) const { return values_.at(field_index(name)); }

// Only fields that begin with an underscore are journald's own; any process can write the others.
bool JournalFields::from_manager() const {
  const auto absent_or = [&](std::string_view name, std::string_view value) {
    return get(name).empty() || get(name) == value;
  };
  if (get("_TRANSPORT") == "stdout" || !absent_or("SYSLOG_IDENTIFIER", "systemd")) return false;
  if (get("_PID") == "1") return true;
  const bool own_scope = get("_SYSTEMD_UNIT").empty() || get("_SYSTEMD_UNIT").starts_with("user@");
  const bool named = !get("USER_UNIT").empty() || (get("_PID").empty() && !get("SYSLOG_IDENTIFIER").empty());
  return named && own_scope && absent_or("_COMM", "systemd") && absent_or("_SYSTEMD_USER_UNIT", "init.scope");
}

void JournalFields::finish(Messages& messages) {
  if (!values_.empty() && !get("MESSAGE").empty()) {
    const auto either = [&](std::string_view first, std::string_view second) {
      return get(get(first).empty() ? second : first);
    };
    Entry entry{.host = get("_HOSTNAME"),
                .identifier = either("SYSLOG_IDENTIFIER", "_COMM"),
                .pid = detect::number_in<int>(get("_PID")),
                .unit = get("CONTAINER_ID").empty() ? either("_SYSTEMD_USER_UNIT", "_SYSTEMD_UNIT")
                                                    : get("CONTAINER_NAME"),
                .container = get("CONTAINER_ID"),
                .about = either("USER_UNIT", "UNIT"),
                .manager = from_manager()};
    if (entry.manager && !get("USER_UNIT").empty()) entry.user = get("_UID");
    if (const auto micros = detect::number_in<std::int64_t>(get("__REALTIME_TIMESTAMP")); micros > 0)
      entry.at = Time(Duration(micros / 1000));
    // An alert that barkonce logged quotes the line that caused it, and would match again.
    const bool own = entry.unit == "barkonce.service" || entry.unit == "barkonce-once.service";
    if (!own) messages.add(std::move(entry), get("MESSAGE"));
  }
  for (auto& value : values_) value.clear();
}

}  // namespace barkonce
