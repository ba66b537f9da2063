#pragma once

#include <nlohmann/json_fwd.hpp>

#include "barkonce/model/observation.hpp"
#include "barkonce/model/shared.hpp"

namespace barkonce {

enum class EventType : std::uint8_t { firing, reminder, escalated, recovered, test, acked, action };
constexpr auto spellings(EventType) {
  return std::array{"firing", "reminder", "escalated", "recovered", "test", "acked", "action"};
}

enum class SuppressionKind : std::uint8_t { silence, maintenance, dependency, ack };
constexpr auto spellings(SuppressionKind) {
  return std::array{"silence", "maintenance", "dependency", "ack"};
}

// An alert's key is CHECK, or CHECK/INSTANCE.
std::string alert_key(std::string_view check, std::string_view instance);
std::string_view check_of(std::string_view key);
std::string_view instance_of(std::string_view key);

// One entry of the history.
struct Event {
  std::int64_t sequence = 0;  // Its place in the history.
  // A firing lasts from when an alert turns ON until it recovers. Its id is the sequence of its first event.
  std::int64_t firing_id = 0;
  std::string id;
  std::string alert;  // The alert's key.
  std::string host;
  EventType type = EventType::firing;
  Severity severity = Severity::critical;
  bool flapping = false;
  bool quiet = false;  // The message should make no sound, as for a recovery under a silence.
  std::optional<SuppressionKind> suppressed_by;  // If set, the event is in the history only.
  Shared<Finding> finding;
  std::string note;           // A sentence on why the event comes now, or on who caused it.
  Time since;                 // When the failure began.
  Time at;                    // When the event happened.
  std::optional<Time> ended;  // Set on a recovery, and on a failure that had ended before it was sent.
  std::optional<Duration> next_reminder;  // Unset if no reminder will come.
  std::int64_t observations = 0;          // How many failures were observed since the alert's last event.

  std::string_view check() const { return check_of(alert); }
  std::string_view instance() const { return instance_of(alert); }
};

// Where an event should go. A recovery names no channels: it goes to those that were notified of the firing.
struct Route {
  std::vector<std::string> channels;
  bool no_fallback = false;
  bool notify_recovery = false;
};

bool is_news_of_failure(const Event& event);  // A firing, a reminder or an escalation.

// The public form: a webhook's body and a row of the history.
nlohmann::ordered_json public_json(const Event& event);

}  // namespace barkonce
