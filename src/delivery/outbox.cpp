#include "barkonce/delivery/outbox.hpp"

namespace barkonce {

Outbox::Outbox(std::vector<Destination> destinations, Saved saved, Dispatcher::Options options, Time now)
    : channels_(saved.health, options.one_shot),
      log_(saved.notified),
      dispatcher_(channels_, queue_, log_, std::move(options)),
      stored_dead_letters_(saved.new_dead_letters) {
  queue_.new_dead_letters = saved.new_dead_letters;
  std::vector<QueuedDelivery*> loaded;
  for (EventWithDeliveries& entry : saved.events) {
    const auto queued = std::make_shared<QueuedEvent>(std::move(entry.event), entry.deliveries);
    for (Delivery& delivery : entry.deliveries) {
      delivery.queued_at = std::min(delivery.queued_at, now);
      if (delivery.live()) loaded.push_back(&queue_.add(std::move(delivery), queued));
    }
  }
  for (QueuedDelivery* delivery : loaded) queue_.apply(*delivery, delivery_rules::Loaded{}, now);
  configure(std::move(destinations), now);
}

void Outbox::configure(std::vector<Destination> destinations, Time now) {
  const auto changed = channels_.configure(std::move(destinations), now);
  queue_.reschedule_all(now);
  for (const auto& channel : changed) queue_.channel_works(channel, true, now);
}

void Outbox::post(Event event, const Route& route, Time now) {
  const auto queued = std::make_shared<QueuedEvent>(std::move(event));
  changed_events_.push_back(queued->event);
  if (queued->event->type == EventType::recovered) post_recovery(queued, route.notify_recovery, now);
  for (const auto& name : std::set(route.channels.begin(), route.channels.end())) {
    const ChannelState* channel = channels_.find(name);
    if (channel != nullptr && queued->event->severity >= channel->policy().min_severity)
      post_news({.route = name, .no_fallback = route.no_fallback, .queued_at = now}, queued, now);
  }
  queue_.advance(queued->event->alert, now);
}

void Outbox::post_news(Delivery delivery, const std::shared_ptr<QueuedEvent>& queued, Time now) {
  const Event& event = *queued->event;
  QueuedDelivery* previous = queue_.last(event.alert, delivery.route);
  if (previous != nullptr && !queue_.apply(*previous, delivery_rules::NewerEvent{event}, now))
    previous = queue_.last(event.alert, delivery.route);
  QueuedDelivery& added = queue_.add(std::move(delivery), queued);
  queue_.save(added);
  queue_.apply(added, delivery_rules::Queued{previous != nullptr ? previous->queued->event.get() : nullptr},
               now);
}

// A recovery is for each channel that was notified of the firing, or that still may be.
void Outbox::post_recovery(const std::shared_ptr<QueuedEvent>& queued, bool notify_recovery, Time now) {
  const Event& recovery = *queued->event;
  const auto waiting = queue_.of_firing(recovery.alert, recovery.firing_id);
  log_.mark_recovered(recovery.firing_id, waiting.size());
  std::set<std::string> channels;
  for (const auto& [channel, message_id] : log_.of(recovery.firing_id).message_ids) channels.insert(channel);

  for (QueuedDelivery* earlier : waiting) {
    const bool newest = earlier == queue_.last(recovery.alert, earlier->route);
    if (newest && !queue_.apply(*earlier, delivery_rules::NewerEvent{recovery}, now)) continue;
    std::ranges::copy(channels_.chain_for(*earlier, *earlier->queued),
                      std::inserter(channels, channels.end()));
    // An event that still waits must say that the failure is over.
    if (auto& event = earlier->queued->event; !event->ended) {
      auto ended = std::make_shared<Event>(*event);
      ended->ended = recovery.ended;
      ended->next_reminder.reset();
      changed_events_.push_back(event = std::move(ended));
    }
  }

  for (const auto& name : channels) {
    const ChannelState* channel = channels_.find(name);
    // Each dead letter of a firing that is retried posts the same recovery again.
    if (channel == nullptr || queue_.find(recovery.alert, name, recovery.sequence) != nullptr) continue;
    const bool edit = !notify_recovery && !channel->traits.tracks_state;
    if (edit && !channel->traits.edits) continue;
    queue_.save(queue_.add({.route = name, .no_fallback = true, .edit = edit, .queued_at = now}, queued));
  }
  log_.release(recovery.firing_id);
}

void Outbox::record_test(Event event, const std::string& channel, const std::string& credential,
                         const SendResult& result, Time now) {
  const Outcome& outcome = result.outcome;
  const bool passed = outcome.result == Result::delivered;
  queue_.save({.event = event.sequence,
               .route = channel,
               .state = passed ? DeliveryState::delivered : DeliveryState::dropped,
               .queued_at = now,
               .attempts = {{channel, now, outcome.result, outcome.status, outcome.error}}});
  changed_events_.push_back(std::make_shared<Event>(std::move(event)));
  if (!passed) return;
  channels_.record_passed_test(channel, credential, result, now);
  queue_.channel_works(channel, true, now);
}

void Outbox::settle_dead(EventWithDeliveries dead, const delivery_rules::Input& input, Time now) {
  const auto queued = std::make_shared<QueuedEvent>(std::move(dead.event), dead.deliveries);
  const Event& event = *queued->event;
  for (Delivery& delivery : dead.deliveries) {
    if (delivery.state != DeliveryState::dead) continue;
    // Since it was read from the store, a dead letter may have been put in flight, or have been delivered.
    QueuedDelivery* live = queue_.find(event.alert, delivery.route, event.sequence);
    if (live != nullptr ? live->pending() || live->in_flight_on != nullptr : delivery.retry_on_recovery)
      continue;
    if (live != nullptr) queue_.erase(*live);
    delivery_rules::step(delivery, input, {*queued, log_.of(event.firing_id), now});
    queue_.save(delivery);
    if (delivery.live()) queue_.add(std::move(delivery), queued);
  }
  queue_.new_dead_letters = 0;  // Someone has looked at the dead letters.
  queue_.advance(event.alert, now);
}

void Outbox::shift(Duration step) {
  channels_.shift(step);
  queue_.shift(step);
}

Outbox::Changes Outbox::take_changes() {
  Changes changes{std::exchange(changed_events_, {}), queue_.take_changes(), log_.take_changes(),
                  channels_.take_changes()};
  if (std::exchange(stored_dead_letters_, queue_.new_dead_letters) != queue_.new_dead_letters)
    changes.new_dead_letters = queue_.new_dead_letters;
  return changes;
}

bool Outbox::has_changes() const {
  return !changed_events_.empty() || queue_.has_changes() || log_.has_changes() || channels_.has_changes() ||
         stored_dead_letters_ != queue_.new_dead_letters;
}

}  // namespace barkonce
