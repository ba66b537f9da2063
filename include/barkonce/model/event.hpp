#pragma once

#include <nlohmann/json_fwd.hpp>

#include "barkonce/model/observation.hpp"

namespace barkonce {

enum class EventType : std::uint8_t { firing, reminder, escalated, recovered, test, acked, action };
constexpr auto spellings(EventType) {
  return std::array{"firing", "reminder", "escalated", "recovered", "test", "acked", "action"};
}

enum class Hold : std::uint8_t { silence, maintenance, dependency, ack };
constexpr auto spellings(Hold) { return std::array{"silence", "maintenance", "dependency", "ack"}; }

// An alert's key is CHECK, or CHECK/INSTANCE.
std::string alert_key(std::string_view check, std::string_view instance);
std::string_view check_of(std::string_view key);
std::string_view instance_of(std::string_view key);

struct Event {
  std::int64_t sequence = 0;  // Its place in the history.
  std::int64_t incident = 0;  // Shared by all events from one turning ON to its recovery.
  std::string id;
  EventType type = EventType::firing;
  std::string alert;  // Its key.
  std::string host;
  Severity severity = Severity::critical;
  bool flapping = false;
  bool quiet = false;  // It should make no sound: a recovery under a silence.
  Finding finding;
  std::string note;                       // A sentence on why it comes now, or on who did it.
  Time since;                             // When the failure began.
  Time at;                                // When the event happened.
  std::optional<Time> ended;              // Set on a recovery, and on a fault that is told when over.
  std::optional<Duration> next_reminder;  // Unset: none will come.
  std::optional<Hold> held;
  std::int64_t observations = 0;  // Failing ones, since the previous event of its alert.

  std::string_view check() const { return check_of(alert); }
  std::string_view instance() const { return instance_of(alert); }
};

bool is_news_of_failure(const Event& event);  // A firing, a reminder or an escalation.

// The public form: a webhook's body and a row of the history.
nlohmann::ordered_json public_json(const Event& event);

}  // namespace barkonce
