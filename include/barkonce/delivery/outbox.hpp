#pragma once

#include "barkonce/delivery/dispatcher.hpp"

namespace barkonce {

// Takes events, and makes a delivery for each channel that should get them. Its dispatcher says what to send.
// It does no I/O and has no clock. A message must not be sent before the changes up to then are stored.
class Outbox {
 public:
  struct Saved {
    std::vector<EventWithDeliveries> events;  // The events that have a live delivery.
    std::map<std::int64_t, Notified> notified;
    std::map<std::string, ChannelHealth> health;
    int new_dead_letters = 0;
  };
  struct Changes {
    std::vector<std::shared_ptr<const Event>> events;
    DeliveryQueue::Changes deliveries;
    NotificationLog::Changes notified;
    ChannelSet::Changes health;
    std::optional<int> new_dead_letters;
  };

  Outbox(std::vector<Destination> destinations, Saved saved, Dispatcher::Options options, Time now);
  void configure(std::vector<Destination> destinations, Time now);

  void post(Event event, const Route& route, Time now);  // The event is stored even if no channel gets it.
  // `barkonce test` has sent this event by itself, with a credential that has this hash.
  void record_test(Event event, const std::string& channel, const std::string& credential,
                   const SendResult& result, Time now);
  // Applies `Retried` or `Dropped` to the dead letters of an event, as they were read from the store.
  void settle_dead(EventWithDeliveries dead, const delivery_rules::Input& input, Time now);
  void shift(Duration step);  // The wall clock jumped.

  Dispatcher& dispatcher() { return dispatcher_; }
  const Dispatcher& dispatcher() const { return dispatcher_; }
  const ChannelSet& channels() const { return channels_; }
  std::size_t waiting() const { return queue_.pending(); }
  std::optional<Time> oldest() const { return queue_.oldest(); }

  std::vector<ChannelSet::Condition> take_conditions() { return channels_.take_conditions(); }
  Changes take_changes();
  bool has_changes() const;

 private:
  void post_news(Delivery delivery, const std::shared_ptr<QueuedEvent>& queued, Time now);
  void post_recovery(const std::shared_ptr<QueuedEvent>& queued, bool notify_recovery, Time now);

  ChannelSet channels_;
  NotificationLog log_;
  DeliveryQueue queue_{channels_, log_};
  Dispatcher dispatcher_;
  std::vector<std::shared_ptr<const Event>> changed_events_;
  int stored_dead_letters_;
};

}  // namespace barkonce
