#include "barkonce/detect/journal_fields.hpp"

#include <algorithm>
#include <array>

#include "words.hpp"

namespace barkonce {
namespace {

struct Field {
  enum Name : std::uint8_t {
    message,
    time,
    host,
    identifier,
    pid,
    command,
    uid,
    transport,
    unit,
    user_unit,
    about,
    about_user,
    container_id,
    container_name,
    count
  };
};

constexpr std::array<std::string_view, Field::count> field_names{
    "MESSAGE",      "__REALTIME_TIMESTAMP", "_HOSTNAME",     "SYSLOG_IDENTIFIER",  "_PID", "_COMM",
    "_UID",         "_TRANSPORT",           "_SYSTEMD_UNIT", "_SYSTEMD_USER_UNIT", "UNIT", "USER_UNIT",
    "CONTAINER_ID", "CONTAINER_NAME"};

// Only fields that begin with an underscore are journald's own; any process can write the others.
bool from_manager(const std::vector<std::string>& values) {
  const auto absent_or = [&](Field::Name field, std::string_view value) {
    return values[field].empty() || values[field] == value;
  };
  if (values[Field::transport] == "stdout" || !absent_or(Field::identifier, "systemd")) return false;
  if (values[Field::pid] == "1") return true;
  const bool own_scope = values[Field::unit].empty() || values[Field::unit].starts_with("user@");
  const bool named = !values[Field::about_user].empty() ||
                     (values[Field::pid].empty() && !values[Field::identifier].empty());
  return named && own_scope && absent_or(Field::command, "systemd") &&
         absent_or(Field::user_unit, "init.scope");
}

}  // namespace

void JournalFields::set(std::string_view name, std::string_view value) {
  values_.resize(Field::count);
  const auto* const known = std::ranges::find(field_names, name);
  if (known != field_names.end()) values_[known - field_names.begin()] = value;
}

void JournalFields::finish(Messages& messages) {
  if (!values_.empty() && !values_[Field::message].empty()) {
    const auto either = [&](Field::Name first, Field::Name second) {
      return values_[values_[first].empty() ? second : first];
    };
    Entry entry{.host = values_[Field::host],
                .speaker = either(Field::identifier, Field::command),
                .pid = detect::number_in<int>(values_[Field::pid]),
                .unit = values_[Field::container_id].empty() ? either(Field::user_unit, Field::unit)
                                                             : values_[Field::container_name],
                .container = values_[Field::container_id],
                .about = either(Field::about_user, Field::about),
                .manager = from_manager(values_)};
    if (entry.manager && !values_[Field::about_user].empty()) entry.user = values_[Field::uid];
    if (const auto micros = detect::number_in<std::int64_t>(values_[Field::time]); micros > 0)
      entry.at = Time(Duration(micros / 1000));
    // An alert that we printed quotes the line that caused it, and would match again.
    const bool own = entry.unit == "barkonce.service" || entry.unit == "barkonce-once.service";
    if (!own) messages.add(std::move(entry), values_[Field::message]);
  }
  for (auto& value : values_) value.clear();
}

}  // namespace barkonce
