#pragma once

#include "barkonce/channels/channel.hpp"
#include "barkonce/retry/backoff.hpp"
#include "barkonce/retry/breaker.hpp"

namespace barkonce {

struct ChannelPolicy {
  std::string fallback;
  Duration timeout = 30s;
  RetryPolicy retry;
  BreakerPolicy breaker;
  Duration give_up_after = 24h;
  Duration digest = 10s;
  bool at_most_once = false;
  Severity min_severity = Severity::info;
};

// A configured channel.
struct Destination {
  std::string name;
  std::shared_ptr<const Channel> channel;
  ChannelPolicy policy;
  std::string settings;         // A hash of its settings.
  std::string credential;       // A hash of its credential.
  bool has_secrets = true;      // If false, the channel's events wait for another process.
  bool takes_commands = false;  // From buttons and chat commands.
  bool disabled = false;        // Its settings are wrong. Its events go to its fallback, or wait for a fix.

  void disable() {
    disabled = true;
    has_secrets = false;
  }
};

// What is known of a channel, across restarts.
struct ChannelHealth {
  Breaker breaker;
  std::optional<Time> halted_until;
  std::optional<Time> not_before;  // The service asked for a pause.
  std::optional<Time> delivered_at;
  std::string error;  // Of the latest attempt, if that failed.
  std::string checkpoint;
  std::string settings;  // The hashes of the Destination to which all this applies.
  std::string credential;

  std::string_view state(Time now) const {
    if (halted_until > now) return "halted";
    if (breaker.open_until) return name_of(breaker.state(now));
    return error.empty() ? "ok" : "failing";
  }
};

}  // namespace barkonce
