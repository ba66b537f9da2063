#pragma once

#include <functional>
#include <map>

#include "barkonce/delivery/delivery.hpp"
#include "barkonce/store/database.hpp"

namespace barkonce {

struct HistoryFilter {
  std::string glob;  // Empty: every alert.
  std::optional<Time> since;
  std::optional<Time> until;
  std::vector<EventType> types;        // Empty: all.
  std::optional<std::int64_t> limit;   // Keeps the newest.
  std::string words;                   // To be found in the alert, summary, cause or note.
  bool exact = false;                  // `glob` is one alert's key, whatever characters it holds.
  std::optional<std::int64_t> newest;  // The sequence of the event to end with, for paging.
};

using Visitor = std::function<void(EventWithDeliveries)>;

// These stream, oldest first.
void read_history(Database& database, const HistoryFilter& filter, const Visitor& visit);
void read_live(Database& database, const Visitor& visit);  // Events with a delivery that is live.
// The same, but only of these alerts, and of the alerts of the `oldest` such events.
void read_live_of(Database& database, const std::vector<std::string>& alerts, std::int64_t oldest,
                  const Visitor& visit);
void read_dead(Database& database, const Visitor& visit, std::int64_t newest = -1);  // Negative: all.

struct Undelivered {
  std::int64_t waiting = 0;
  std::int64_t dead = 0;
};
std::map<std::string, Undelivered> count_undelivered(Database& database);  // By route.

std::optional<Event> recovery_of(Database& database, const Event& event);

// What became of an event on each channel that it was addressed to or tried on.
struct ChannelOutcome {
  std::string channel;
  std::string state;  // A DeliveryState, or `failed` if the event went on to a fallback.
  int attempts = 0;
  std::string why;  // The reason or the last error.
};
std::vector<ChannelOutcome> outcomes_of(const EventWithDeliveries& entry);

nlohmann::ordered_json attempts_json(const std::vector<Attempt>& attempts);
nlohmann::ordered_json history_json(const EventWithDeliveries& entry);
nlohmann::ordered_json delivery_json(const Event& event, const Delivery& delivery);

}  // namespace barkonce
