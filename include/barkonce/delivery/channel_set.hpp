#pragma once

#include <map>

#include "barkonce/delivery/delivery.hpp"
#include "barkonce/delivery/folding.hpp"

namespace barkonce {

// A one-shot process waits through the default retries, which take at most 10.5 s, and no longer.
constexpr Duration one_shot_patience = 12s;

// The channels that may take a delivery, in the order in which to try them.
using FallbackChain = std::vector<std::string>;

struct ChannelState {
  struct Counts {
    std::int64_t messages = 0;
    std::int64_t events = 0;
    std::array<std::int64_t, 4> attempts{};  // By Result.
  };

  Destination destination;
  ChannelTraits traits;
  ChannelHealth health;
  Counts counts;
  Folding folding;
  Time paced_until;
  Time refresh_at;  // For a channel that must be sent the state of all alerts again and again.
  std::optional<Time> failing_since;
  std::optional<std::string> sending_with;  // The credential's hash, while a message is in flight.
  bool removed = false;                     // A reload removed the channel while a message was in flight.

  const std::string& name() const { return destination.name; }
  const ChannelPolicy& policy() const { return destination.policy; }
  bool idle() const { return !sending_with && destination.has_secrets; }
  Time ready_at() const { return std::max(health.not_before.value_or(Time{}), paced_until); }
};

// Owns the configured channels and their health: breakers, halts and pauses. It decides which channel a
// delivery tries next, and when. A ChannelState keeps its address until its channel is removed and idle.
class ChannelSet {
 public:
  using Changes = std::map<std::string, std::optional<ChannelHealth>>;  // Unset for a removed channel.
  struct Condition {
    std::string channel;
    std::optional<Cause> problem;  // Unset if the channel works again.
  };

  ChannelSet(const std::map<std::string, ChannelHealth>& saved, bool one_shot);
  // Returns the channels whose settings have changed.
  std::vector<std::string> configure(std::vector<Destination> destinations, Time now);

  const ChannelState* find(const std::string& name) const;  // Null if it is not configured.
  ChannelState& at(const std::string& name) { return channels_.at(name); }
  std::vector<const ChannelState*> all() const;

  FallbackChain chain_for(const Delivery& delivery, const QueuedEvent& queued) const;
  const ChannelState* target(const FallbackChain& chain, Time now) const;  // The first that is available.
  bool available(const ChannelState& channel, Time now) const;  // If not, deliveries go to its fallback.
  // How long a delivery waits after a transient failure on a channel. `jitter` is from 0 to 1.
  Duration retry_delay(const Delivery& delivery, const QueuedEvent& queued, const ChannelState& failed,
                       double jitter, Time now) const;

  // A send is `record_result`, then `end_send`. `gave_up` says that a delivery has no try left on the
  // channel.
  void record_result(ChannelState& channel, const SendResult& result, bool edit, Time now);
  void end_send(ChannelState& channel, const Outcome& outcome, bool gave_up, Time now);
  void record_passed_test(const std::string& name, const std::string& credential, const SendResult& result,
                          Time now);
  void shift(Duration step);

  std::vector<Condition> take_conditions() { return std::exchange(conditions_, {}); }
  Changes take_changes() { return std::exchange(changes_, {}); }
  bool has_changes() const { return !changes_.empty(); }

 private:
  void record_success(ChannelState& channel, Time now);
  void record_failure(ChannelState& channel, const Outcome& outcome, Time now);

  bool one_shot_;
  std::map<std::string, ChannelState> channels_;
  std::vector<Condition> conditions_;
  Changes changes_;
};

}  // namespace barkonce
