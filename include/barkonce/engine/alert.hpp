#pragma once

#include "barkonce/engine/rules.hpp"
#include "barkonce/model/packed.hpp"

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
  struct Words {
    Finding finding;    // Of the latest failure while it is open, else of the latest observation.
    std::string blind;  // Why it is unknown.
    std::string extra;  // Whatever its poster needs to keep.
  };

  std::int64_t row = 0;  // Its place in the store.
  std::string key;
  AlertState state;
  Stop stop;
  Packed<Words> packed;
  Time since;  // When its status last changed.
  Time seen_at;
  MaybeTime deadline;
  std::int64_t incident = 0;      // The latest; 0 if it has never been ON.
  std::int64_t observations = 0;  // Failing ones, since its last event.
  std::uint64_t digest = 0;       // Of the last push, so that its poster can tell a repeat. Not stored.
  Source source = Source::polled;

  std::string_view check() const { return check_of(key); }
  std::string_view instance() const { return instance_of(key); }
  std::string_view status() const;  // ok, pending, firing or unknown.
  Words words() const { return packed.unpacked(); }
  Finding finding() const { return words().finding; }
  void set_words(const Words& words) { packed = {words, check()}; }
  Labels labels() const;  // Those by which a silence finds it.
};

// What `report` and `wrap` accept as a key.
constexpr std::size_t longest_report_name = 1000;
bool is_report_name(std::string_view name);

// The keys of barkonce's alerts about itself.
namespace own {
constexpr std::string_view check = "barkonce";
constexpr std::string_view blind_check = "barkonce/check:";
constexpr std::string_view gap = "barkonce/gap:";
constexpr std::string_view mute_channel = "barkonce/channel:";
constexpr std::string_view deaf_chat = "barkonce/buttons:";
constexpr std::string_view silent_host = "barkonce/host:";
constexpr std::string_view configuration = "barkonce/config";
constexpr std::string_view resources = "barkonce/resources";
constexpr std::string_view limit = "barkonce/limit";
constexpr std::string_view local_users = "barkonce/users";
constexpr std::string_view listener = "barkonce/listen";
constexpr std::string_view store = "barkonce/store";
}  // namespace own

}  // namespace barkonce
