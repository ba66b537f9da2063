#include "barkonce/delivery/rules.hpp"

namespace barkonce::delivery_rules {
namespace {

using enum DeliveryState;

constexpr std::size_t most_attempts_kept = 1000;

void finish(Delivery& delivery, DeliveryState state, Reason reason) {
  delivery.state = state;
  delivery.reason = reason;
  delivery.retry_on_recovery = false;
}

// The alert is still ON, nobody knows of it, and no newer event will tell them.
bool still_needed(const Context& context) {
  return context.newest && !context.queued.event->ended && !context.notified.any() &&
         !context.notified.recovered;
}

// Only a delivery that someone would miss becomes a dead letter.
void give_up(Delivery& delivery, Reason reason, const Context& context) {
  if (delivery.edit) return finish(delivery, superseded, Reason::edit_failed);
  if (context.queued.event->type == EventType::recovered && !context.notified.message_id(delivery.route))
    return finish(delivery, superseded, Reason::firing_not_sent);
  finish(delivery, dead, reason);
  const bool may_have_arrived = reason == Reason::interrupted || reason == Reason::maybe_sent;
  delivery.retry_on_recovery = !may_have_arrived && still_needed(context);
}

void on(Delivery& delivery, const Queued& input, const Context& context) {
  const Event& event = *context.queued.event;
  if (event.type == EventType::reminder && input.previous != nullptr &&
      input.previous->firing_id == event.firing_id && input.previous->type != EventType::reminder) {
    finish(delivery, superseded, Reason::earlier_event_waits);
  }
}

void on(Delivery& delivery, const NewerEvent& input, const Context& context) {
  const Event& event = *context.queued.event;
  if (context.in_flight || event.firing_id != input.event.firing_id) return;
  if (std::exchange(delivery.retry_on_recovery, false)) return;
  // If nobody was notified, a recovery would go nowhere, so the reminder must stay to report the failure.
  if (event.type == EventType::reminder &&
      (input.event.type != EventType::recovered || context.notified.any()))
    finish(delivery, superseded, Reason::replaced);
}

void on(Delivery& delivery, const FirstInLine& /*input*/, const Context& context) {
  if (!still_needed(context)) delivery.retry_on_recovery = false;
}

void on(Delivery& delivery, const NoChannelLeft& /*input*/, const Context& context) {
  if (delivery.pending())
    give_up(delivery, delivery.attempts.empty() ? Reason::no_channel : Reason::refused, context);
}

void on(Delivery& delivery, const Picked& input, const Context& context) {
  if (context.queued.has_reached(input.channel)) {
    delivery.reached_channel = input.channel;
    return finish(delivery, superseded, Reason::other_route);
  }
  if (context.queued.event->type == EventType::recovered) {
    const auto message_id = context.notified.message_id(input.channel);
    if (!message_id) return finish(delivery, superseded, Reason::firing_not_sent);
    if (delivery.edit && message_id->empty()) return finish(delivery, superseded, Reason::digest_not_edited);
  }
  if (!still_needed(context)) delivery.retry_on_recovery = false;
  if (input.at_most_once && delivery.live() && !delivery.edit && !context.queued.refused_by(input.channel)) {
    delivery.state = sending;
    delivery.retry_on_recovery = false;
  }
}

void on(Delivery& delivery, const Attempted& input, const Context& context) {
  const auto& [channel, outcome] = input;
  delivery.attempts.push_back({channel, context.now, outcome.result, outcome.status, outcome.error});
  if (outcome.result == Result::delivered) {
    context.queued.reached.push_front(channel);
    return finish(delivery, delivered, Reason::none);
  }
  if (delivery.state == sending) {
    if (outcome.maybe_sent) return give_up(delivery, Reason::maybe_sent, context);
    delivery.state = waiting;
  }
  if (outcome.result == Result::request) context.queued.refused.push_front(channel);
  if (delivery.retry_on_recovery && delivery.attempts.size() > most_attempts_kept)
    delivery.attempts.erase(delivery.attempts.end() - 2);
  // A newer event may have come while this one was in flight.
  if (context.queued.event->type == EventType::reminder && !context.newest && context.notified.any())
    return finish(delivery, superseded, Reason::replaced);
  if (!still_needed(context)) delivery.retry_on_recovery = false;
}

void on(Delivery& delivery, const Expired& /*input*/, const Context& context) {
  give_up(delivery, Reason::expired, context);
}

void on(Delivery& delivery, const Loaded& /*input*/, const Context& context) {
  if (delivery.state == sending) give_up(delivery, Reason::interrupted, context);
}

// A dead letter that is still needed gets one more try on a channel that refused it, so that it cannot loop.
// It gets another each time that a person has tested or changed a channel.
void on(Delivery& delivery, const ChannelWorks& input, const Context& context) {
  if (input.by_person) delivery.retried_after_refusal = false;
  if (!delivery.retry_on_recovery || delivery.retried_after_refusal || context.in_flight) return;
  if (std::erase(context.queued.refused, input.channel) == 0) return;
  delivery.retried_after_refusal = true;
  delivery.attempts_before_retry = static_cast<int>(delivery.attempts.size());
}

void on(Delivery& delivery, const Retried& /*input*/, const Context& context) {
  finish(delivery, waiting, Reason::none);
  delivery.queued_at = context.now;
  delivery.attempts_before_retry = static_cast<int>(delivery.attempts.size());
  context.queued.refused.clear();
}

void on(Delivery& delivery, const Dropped& /*input*/, const Context& /*context*/) {
  finish(delivery, dropped, delivery.reason);
}

}  // namespace

void step(Delivery& delivery, const Input& input, const Context& context) {
  std::visit([&](const auto& happened) { on(delivery, happened, context); }, input);
}

}  // namespace barkonce::delivery_rules
