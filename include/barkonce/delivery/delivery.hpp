#pragma once

#include <algorithm>
#include <forward_list>

#include "barkonce/model/event.hpp"
#include "barkonce/retry/outcome.hpp"

namespace barkonce {

struct Attempt {
  std::string channel;
  Time at;
  std::optional<Result> result;  // Unset for a job whose failure was not recognised.
  int status = 0;
  std::string error;
  bool operator==(const Attempt&) const = default;
};

enum class DeliveryState : std::uint8_t {
  waiting,
  sending,  // Used only with `at_most_once`, which must know what a crash interrupted.
  delivered,
  superseded,  // A rule made the delivery needless.
  dead,
  dropped,  // A dead letter that a person gave up.
};
constexpr auto spellings(DeliveryState) {
  return std::array{"waiting", "sending", "delivered", "superseded", "dead", "dropped"};
}

// Why a delivery is superseded or dead. `reason_text` has the sentence for each.
enum class Reason : std::uint8_t {
  none,
  earlier_event_waits,
  replaced,
  other_route,
  firing_not_sent,
  digest_not_edited,
  edit_failed,
  no_channel,
  refused,
  expired,
  interrupted,
  maybe_sent,
};
constexpr auto spellings(Reason) {
  return std::array{"",
                    "earlier_event_waits",
                    "replaced",
                    "other_route",
                    "firing_not_sent",
                    "digest_not_edited",
                    "edit_failed",
                    "no_channel",
                    "refused",
                    "expired",
                    "interrupted",
                    "maybe_sent"};
}

// The way of one event to one channel, or to that channel's fallbacks.
struct Delivery {
  std::int64_t event = 0;  // The event's sequence.
  std::string route;       // The channel that it is addressed to.
  DeliveryState state = DeliveryState::waiting;
  Reason reason = Reason::none;
  bool no_fallback = false;
  bool edit = false;  // A recovery that only edits the first message.
  // A dead letter whose alert is ON and has reached no one. It is sent when a channel recovers.
  bool retry_on_recovery = false;
  bool retried_after_refusal = false;  // Such a dead letter has had its one retry after a refusal.
  int attempts_before_retry = 0;       // Attempts from before the latest retry do not count against it.
  Time queued_at;
  std::vector<Attempt> attempts;
  std::string reached_channel;  // With `Reason::other_route`: the channel that already had the event.

  bool operator==(const Delivery&) const = default;
  bool pending() const { return state <= DeliveryState::sending; }
  bool live() const { return pending() || retry_on_recovery; }  // It may still be sent.
  const std::string& channel() const { return attempts.empty() ? route : attempts.back().channel; }
  int failures_on(const std::string& channel) const;  // Transient failures since the latest retry.
  std::string reason_text() const;
};

struct EventWithDeliveries {
  Event event;
  std::vector<Delivery> deliveries;
};

// An event in the outbox, with what all its deliveries have learned.
struct QueuedEvent {
  explicit QueuedEvent(Event queued, const std::vector<Delivery>& deliveries = {});

  bool has_reached(const std::string& channel) const { return std::ranges::count(reached, channel) > 0; }
  bool refused_by(const std::string& channel) const { return std::ranges::count(refused, channel) > 0; }

  std::shared_ptr<const Event> event;
  std::forward_list<std::string> reached;
  std::forward_list<std::string> refused;
};

}  // namespace barkonce
