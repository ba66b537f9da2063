#pragma once

#include <functional>
#include <map>

#include "barkonce/delivery/parcel.hpp"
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

using Visitor = std::function<void(Consignment)>;

// These stream, oldest first.
void read_history(Database& database, const HistoryFilter& filter, const Visitor& visit);
void read_live(Database& database, const Visitor& visit);  // Events with a parcel that may yet leave.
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

// How an event fared on each channel that it was addressed to or tried on.
struct Delivery {
  std::string channel;
  std::string state;  // A Fate, or `failed` where it went on to a fallback.
  int attempts = 0;
  std::string why;  // The remark or the last error.
};
std::vector<Delivery> deliveries_of(const Consignment& consignment);

nlohmann::ordered_json history_json(const Consignment& consignment);
nlohmann::ordered_json parcel_json(const Event& event, const Parcel& parcel);

}  // namespace barkonce
