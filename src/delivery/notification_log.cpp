#include "barkonce/delivery/notification_log.hpp"

namespace barkonce {

std::optional<std::string> Notified::message_id(std::string_view channel) const {
  for (const auto& [name, id] : message_ids) {
    if (name == channel) return id;
  }
  return std::nullopt;
}

NotificationLog::NotificationLog(const std::map<std::int64_t, Notified>& saved) {
  for (const auto& [firing_id, notified] : saved) entries_[firing_id].notified = notified;
}

const Notified& NotificationLog::of(std::int64_t firing_id) const {
  static const Notified nobody;
  const auto found = entries_.find(firing_id);
  return found == entries_.end() ? nobody : found->second.notified;
}

void NotificationLog::record(std::int64_t firing_id, const std::string& channel,
                             const std::string& message_id) {
  Notified& notified = entries_[firing_id].notified;
  if (notified.message_id(channel)) return;
  notified.message_ids.emplace_back(channel, message_id);
  changes_[firing_id] = notified;
}

void NotificationLog::mark_recovered(std::int64_t firing_id, std::size_t deliveries) {
  Entry& entry = entries_[firing_id];
  entry.notified.recovered = true;
  entry.references = deliveries + 1;
  changes_[firing_id] = entry.notified;
}

void NotificationLog::retain(std::int64_t firing_id) {
  if (of(firing_id).recovered) ++entries_.at(firing_id).references;
}

void NotificationLog::release(std::int64_t firing_id) {
  if (!of(firing_id).recovered || --entries_.at(firing_id).references > 0) return;
  changes_[firing_id].reset();
  entries_.erase(firing_id);
}

}  // namespace barkonce
