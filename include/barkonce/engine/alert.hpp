#pragma once

#include "barkonce/engine/rules.hpp"

namespace barkonce {

enum class Source : std::uint8_t {
  polled,    // By a check.
  reported,  // By `report`, `wrap` or barkonce itself. Its last word stands until the next.
  posted,    // By the HTTP API. It turns ok at its deadline.
  expected,  // Another host's sign of life. It turns failing at its deadline.
};
constexpr auto spellings(Source) { return std::array{"polled", "reported", "posted", "expected"}; }

// What the restart breaker has done to a service in this incident.
struct Stop {
  enum class Phase : std::uint8_t { none, stopping, stopped, resuming, resumed, done };
  Phase phase = Phase::none;
  int resumes = 0;
  Time at;  // When the phase began.

  bool holds_service() const { return phase >= Phase::stopping && phase <= Phase::resuming; }
};
constexpr auto spellings(Stop::Phase) {
  return std::array{"none", "stopping", "stopped", "resuming", "resumed", "done"};
}

struct Alert {
  std::string key;
  Source source = Source::polled;
  AlertState state;
  Stop stop;
  Finding finding;    // Of the latest failure while it is open, else of the latest observation.
  std::string blind;  // Why it is unknown.
  std::string extra;  // Whatever its poster needs to keep.
  Time since;         // When its status last changed.
  Time seen_at;
  std::optional<Time> deadline;
  std::int64_t incident = 0;      // The latest; 0 if it has never been ON.
  std::int64_t observations = 0;  // Failing ones, since its last event.

  std::string_view check() const { return check_of(key); }
  std::string_view instance() const;
  std::string_view status() const;  // ok, pending, firing or unknown.
  std::string label(std::string_view name) const;

  static std::string_view check_of(std::string_view key) { return key.substr(0, key.find('/')); }
};

// The keys of barkonce's alerts about itself.
namespace own {
constexpr std::string_view check = "barkonce";
constexpr std::string_view blind_check = "barkonce/check:";
constexpr std::string_view mute_channel = "barkonce/channel:";
constexpr std::string_view deaf_chat = "barkonce/buttons:";
constexpr std::string_view silent_host = "barkonce/host:";
constexpr std::string_view store = "barkonce/store";
}  // namespace own

}  // namespace barkonce
