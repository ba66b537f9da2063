#pragma once

#include "barkonce/delivery/delivery_queue.hpp"

namespace barkonce {

struct OutgoingMessage {
  Destination to;
  Notification notification;
  std::vector<std::shared_ptr<const Event>> events;  // Keeps alive what the notification points to.
};

// Makes messages of the deliveries that are due, and applies their results. A channel has one message in
// flight at a time. A channel that forgets alerts, as Alertmanager does, also gets regular refreshes.
class Dispatcher {
 public:
  struct Options {
    std::function<double()> jitter = random_jitter;
    bool one_shot = false;  // The process is about to exit, so it waits for no digest and for no outage.
    std::function<std::vector<Event>()>
        alerts_on;  // The state of each alert that is ON. Unset: no refreshes.
  };

  Dispatcher(ChannelSet& channels, DeliveryQueue& queue, NotificationLog& log, Options options)
      : channels_(channels), queue_(queue), log_(log), options_(std::move(options)) {}

  void expect_more(bool more) { more_events_coming_ = more; }  // While true, a one-shot process folds too.
  std::vector<OutgoingMessage> take_due(const std::string& host, Time now);
  void sent(const std::string& channel, const SendResult& result, Time now);

  std::optional<Time> next_due(Time now) const;  // When `take_due` may next have something to do.
  bool in_flight() const { return !in_flight_.empty(); }
  bool busy(Time now) const;  // Whether a one-shot process should wait.

 private:
  struct InFlight {
    std::vector<QueuedDelivery*> deliveries;  // Empty for a refresh.
    int dead_letters_mentioned = 0;
  };
  using Recoveries = std::map<std::string, std::shared_ptr<const Event>>;  // By alert.

  std::optional<OutgoingMessage> next_message(ChannelState& channel, Time now);
  std::vector<QueuedDelivery*> gather(const ChannelState& channel, Time now);
  OutgoingMessage message_of(const ChannelState& channel, std::vector<QueuedDelivery*> deliveries);
  OutgoingMessage refresh(ChannelState& channel, Time now);
  Time ready_at(const ChannelState& channel, bool edit) const;
  std::optional<Time> next_refresh(const ChannelState& channel, Time now) const;
  std::optional<Time> next_delivery(Time now) const;

  ChannelSet& channels_;
  DeliveryQueue& queue_;
  NotificationLog& log_;
  Options options_;
  bool more_events_coming_ = false;
  std::map<std::string, InFlight> in_flight_;     // By channel.
  std::map<std::string, Recoveries> recoveries_;  // By channel: the recent recoveries that a refresh repeats.
};

}  // namespace barkonce
