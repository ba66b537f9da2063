#pragma once

#include "barkonce/engine/alert.hpp"
#include "barkonce/store/database.hpp"

namespace barkonce {

struct AlertStats {
  std::string alert;
  std::int64_t fired = 0;
  std::int64_t recovered = 0;
  Duration on{};
  Duration recovering{};  // From each failure's beginning to its end, summed over `recovered`.
  std::int64_t messages = 0;
  std::int64_t observations = 0;  // Failing ones.
  std::vector<double> timeline;   // The share of each equal slice of the period in which it was ON.
};

struct Stats {
  Time from;
  std::vector<AlertStats> alerts;  // Noisiest first.
};

// From `since`, or else from the first event, until `now`.
Stats gather_stats(Database& database, const std::vector<Alert>& alerts, std::optional<Time> since, Time now,
                   int slices, const std::string& only_key = "");

}  // namespace barkonce
