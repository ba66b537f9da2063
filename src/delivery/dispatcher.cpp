#include "barkonce/delivery/dispatcher.hpp"

namespace barkonce {
namespace {

constexpr Duration recoveries_refreshed_for = 15min;

}  // namespace

std::vector<OutgoingMessage> Dispatcher::take_due(const std::string& host, Time now) {
  queue_.expire(now);
  std::vector<OutgoingMessage> messages;
  // A message that probes a half-open breaker sends the rest to their fallbacks, so repeat until none is
  // made.
  for (bool more = true; std::exchange(more, false);) {
    for (const ChannelState* each : channels_.all()) {
      ChannelState& channel = channels_.at(each->name());
      auto message = channel.idle() ? next_message(channel, now) : std::nullopt;
      if (!message) continue;
      channel.sending_with = channel.health.credential;
      Notification& notification = message->notification;
      for (const auto& event : message->events) notification.events.push_back(event.get());
      notification.now = now;
      notification.host = host;
      notification.checkpoint = channel.health.checkpoint;
      messages.push_back(std::move(*message));
      more = true;
    }
  }
  return messages;
}

std::optional<OutgoingMessage> Dispatcher::next_message(ChannelState& channel, Time now) {
  const bool refresh_due = next_refresh(channel, now).value_or(Time::max()) <= now;
  // A refresh goes first, or a long queue would make this host look silent. A failing channel gets news
  // first.
  if (refresh_due && channel.health.error.empty()) return refresh(channel, now);
  if (auto deliveries = gather(channel, now); !deliveries.empty())
    return message_of(channel, std::move(deliveries));
  return refresh_due ? std::optional(refresh(channel, now)) : std::nullopt;
}

std::vector<QueuedDelivery*> Dispatcher::gather(const ChannelState& channel, Time now) {
  const auto due_by = [&](bool edit) {
    return ready_at(channel, edit) <= now ? std::optional(now) : std::nullopt;
  };
  std::vector<QueuedDelivery*> deliveries;
  Folding::Size size;
  // Once a digest is going, deliveries that wait for a retry join it.
  while (QueuedDelivery* next = deliveries.empty()
                                    ? queue_.next_for(channel, due_by(false), due_by(true), now)
                                    : queue_.next_for(channel, Time::max(), std::nullopt, now)) {
    if (!queue_.pick(*next, channel, now)) continue;
    deliveries.push_back(next);
    if (next->edit || !channel.folding.add(size, *next->queued->event)) break;
  }
  return deliveries;
}

OutgoingMessage Dispatcher::message_of(const ChannelState& channel, std::vector<QueuedDelivery*> deliveries) {
  const QueuedDelivery& first = *deliveries.front();
  OutgoingMessage message{.to = channel.destination, .notification = {.edit = first.edit}};
  for (const QueuedDelivery* delivery : deliveries) message.events.push_back(delivery->queued->event);
  if (deliveries.size() == 1)
    message.notification.message_id =
        log_.of(first.queued->event->firing_id).message_id(channel.name()).value_or("");
  // A dead letter that is in this message after all is not counted in it.
  const int mentioned = first.edit || channel.traits.tracks_state ? 0 : queue_.new_dead_letters;
  const auto included = static_cast<int>(std::ranges::count(deliveries, true, &Delivery::retry_on_recovery));
  message.notification.new_dead_letters = std::max(0, mentioned - included);
  in_flight_[channel.name()] = {std::move(deliveries), mentioned};
  return message;
}

OutgoingMessage Dispatcher::refresh(ChannelState& channel, Time now) {
  OutgoingMessage message{.to = channel.destination, .notification = {.refresh = true}};
  Recoveries& recoveries = recoveries_[channel.name()];
  std::erase_if(recoveries,
                [&](const auto& entry) { return entry.second->at < now - recoveries_refreshed_for; });
  for (Event& event : options_.alerts_on()) {
    if (!log_.of(event.firing_id).message_id(channel.name())) continue;
    recoveries.erase(event.alert);
    message.events.push_back(std::make_shared<Event>(std::move(event)));
  }
  for (const auto& [alert, recovery] : recoveries) message.events.push_back(recovery);
  channel.refresh_at = options_.one_shot ? Time::max() : now + *channel.traits.refresh;
  in_flight_[channel.name()] = {};
  return message;
}

void Dispatcher::sent(const std::string& name, const SendResult& result, Time now) {
  ChannelState& channel = channels_.at(name);
  const auto [deliveries, dead_letters_mentioned] = std::move(in_flight_.extract(name).mapped());
  const Outcome& outcome = result.outcome;
  const bool delivered = outcome.result == Result::delivered;
  const bool transient = outcome.result == Result::transient;
  const bool edit = !deliveries.empty() && deliveries.front()->edit;
  channels_.record_result(channel, result, edit, now);
  // A refresh that took longer than its period must leave a turn for news.
  if (deliveries.empty() && channel.traits.refresh && channel.refresh_at <= now)
    channel.refresh_at = now + *channel.traits.refresh;
  if (delivered) queue_.new_dead_letters = std::max(0, queue_.new_dead_letters - dead_letters_mentioned);
  if (delivered && !edit && !deliveries.empty()) {
    ++channel.counts.messages;
    channel.counts.events += std::ssize(deliveries);
    channel.folding.message_sent(now);
  }

  bool gave_up = !delivered && !transient && !edit;
  for (QueuedDelivery* delivery : deliveries) {
    const auto& event = delivery->queued->event;
    if (delivered && event->type != EventType::recovered) {
      log_.record(event->firing_id, name, deliveries.size() == 1 ? result.message_id : "");
    } else if (delivered && channel.traits.refresh) {
      recoveries_[name][event->alert] = event;
    }
    if (transient && delivery->failures_on(name) + 1 >= channel.policy().retry.attempts) gave_up = true;
    queue_.attempted(*delivery, outcome, options_.jitter(), now);
  }
  if (delivered) queue_.channel_works(name, false, now);
  channels_.end_send(channel, outcome, gave_up, now);
}

Time Dispatcher::ready_at(const ChannelState& channel, bool edit) const {
  const bool folds = !edit && (!options_.one_shot || more_events_coming_);
  return std::max(channel.ready_at(), folds ? channel.folding.window_ends() : Time{});
}

std::optional<Time> Dispatcher::next_refresh(const ChannelState& channel, Time now) const {
  if (!channel.traits.refresh || !options_.alerts_on || !channels_.available(channel, now))
    return std::nullopt;
  const Time due = std::max(channel.refresh_at, channel.ready_at());
  return due == Time::max() ? std::nullopt : std::optional(due);
}

// The next time that a delivery is due on a channel which is available and idle now.
std::optional<Time> Dispatcher::next_delivery(Time now) const {
  std::optional<Time> next;
  queue_.each_first_due([&](const ScheduleKey& key, Time due) {
    if (const ChannelState* channel = channels_.target(key.chain, now); channel != nullptr && channel->idle())
      next = earliest(next, std::max(due, ready_at(*channel, key.edits)));
  });
  return next;
}

std::optional<Time> Dispatcher::next_due(Time now) const {
  auto next = earliest(next_delivery(now), queue_.next_expiry());
  for (const ChannelState* channel : channels_.all()) {
    if (!channel->idle()) continue;
    next = earliest(next, next_refresh(*channel, now));
    const ChannelHealth& health = channel->health;
    for (const auto& reopens : {health.breaker.open_until, health.halted_until, health.not_before}) {
      if (reopens > now) next = earliest(next, reopens);
    }
  }
  return next;
}

bool Dispatcher::busy(Time now) const {
  const auto next = next_delivery(now);
  return in_flight() || (next && *next <= now + one_shot_patience);
}

}  // namespace barkonce
