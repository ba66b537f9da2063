#include "barkonce/delivery/delivery_queue.hpp"

namespace barkonce {
namespace {

constexpr auto end_of_line = std::numeric_limits<std::int64_t>::max();

bool is_in_line(const QueuedDelivery& delivery, std::string_view alert, std::string_view route) {
  return delivery.queued->event->alert == alert && delivery.route == route;
}

}  // namespace

DeliveryQueue::~DeliveryQueue() {
  schedules_.clear();
  expiries_.clear();
  lines_.clear_and_dispose(std::default_delete<QueuedDelivery>());
}

QueuedDelivery& DeliveryQueue::add(Delivery delivery, std::shared_ptr<QueuedEvent> queued) {
  delivery.event = queued->event->sequence;
  log_.retain(queued->event->firing_id);
  pending_ += delivery.pending() ? 1 : 0;
  QueuedDelivery& added = *lines_.insert(*new QueuedDelivery{std::move(delivery), std::move(queued)}).first;
  // A dead letter that is retried goes before newer events.
  if (QueuedDelivery* next = next_in_line(added)) unschedule(*next);
  return added;
}

bool DeliveryQueue::apply(QueuedDelivery& delivery, const delivery_rules::Input& input, Time now) {
  const Delivery before = delivery;
  delivery_rules::step(delivery, input,
                       {.queued = *delivery.queued,
                        .notified = log_.of(delivery.queued->event->firing_id),
                        .now = now,
                        .newest = next_in_line(delivery) == nullptr,
                        .in_flight = delivery.in_flight_on != nullptr});
  if (before == delivery) return true;
  save(delivery);
  pending_ += static_cast<int>(delivery.pending()) - static_cast<int>(before.pending());
  if (before.pending() && delivery.state == DeliveryState::dead) ++new_dead_letters;
  unschedule(delivery);
  if (delivery.live()) return true;
  erase(delivery);
  return false;
}

void DeliveryQueue::erase(QueuedDelivery& delivery) {
  unschedule(delivery);
  log_.release(delivery.queued->event->firing_id);
  lines_.erase_and_dispose(lines_.iterator_to(delivery), std::default_delete<QueuedDelivery>());
}

void DeliveryQueue::advance(const std::string& alert, Time now) {
  // Returns false if the delivery was deleted, so that the next in its line is now the first.
  const auto settle = [&](QueuedDelivery& first) {
    if (first.schedule != nullptr || first.in_flight_on != nullptr) return true;
    if (!apply(first, delivery_rules::FirstInLine{}, now)) return false;
    if (schedule(first, now)) return true;
    if (!apply(first, delivery_rules::NoChannelLeft{}, now)) return false;
    refused_alerts_.insert(alert);
    return true;
  };
  refused_alerts_.erase(alert);
  for (QueuedDelivery* first : firsts(alert)) {
    while (first != nullptr) {
      QueuedDelivery* next = next_in_line(*first);
      first = settle(*first) ? nullptr : next;
    }
  }
}

QueuedDelivery* DeliveryQueue::find(std::string_view alert, std::string_view route, std::int64_t event) {
  const auto found = lines_.find({alert, route, event});
  return found == lines_.end() ? nullptr : &*found;
}

QueuedDelivery* DeliveryQueue::last(std::string_view alert, std::string_view route) {
  auto after = lines_.lower_bound({alert, route, end_of_line});
  return after != lines_.begin() && is_in_line(*--after, alert, route) ? &*after : nullptr;
}

std::vector<QueuedDelivery*> DeliveryQueue::of_firing(std::string_view alert, std::int64_t firing_id) {
  std::vector<QueuedDelivery*> found;
  for (const QueuedDelivery* first : firsts(alert)) {
    auto each = lines_.lower_bound({alert, first->route, firing_id});
    for (; each != lines_.end() && is_in_line(*each, alert, first->route); ++each) {
      if (each->queued->event->firing_id == firing_id) found.push_back(&*each);
    }
  }
  return found;
}

std::vector<QueuedDelivery*> DeliveryQueue::firsts(std::string_view alert) {
  std::vector<QueuedDelivery*> found;
  auto first = lines_.lower_bound({alert, "", 0});
  while (first != lines_.end() && first->queued->event->alert == alert) {
    found.push_back(&*first);
    first = lines_.lower_bound({alert, first->route, end_of_line});
  }
  return found;
}

QueuedDelivery* DeliveryQueue::next_in_line(QueuedDelivery& delivery) {
  const auto next = std::next(lines_.iterator_to(delivery));
  return next != lines_.end() && is_in_line(*next, delivery.queued->event->alert, delivery.route) ? &*next
                                                                                                  : nullptr;
}

std::set<std::string> DeliveryQueue::alerts() const {
  std::set<std::string> keys;
  for (const QueuedDelivery& delivery : lines_) keys.insert(keys.end(), delivery.queued->event->alert);
  return keys;
}

bool DeliveryQueue::schedule(QueuedDelivery& delivery, Time due) {
  unschedule(delivery);
  const FallbackChain chain = channels_.chain_for(delivery, *delivery.queued);
  if (chain.empty()) return false;
  auto& [key, schedule] = *schedules_.try_emplace({chain, delivery.edit}).first;
  delivery.schedule = &key;
  delivery.due = due;
  schedule.insert(delivery);
  if (delivery.pending()) {
    const ChannelState* route = channels_.find(delivery.route);
    delivery.expires = delivery.queued_at +
                       (route != nullptr ? route : channels_.find(chain.front()))->policy().give_up_after;
    expiries_.insert(delivery);
  }
  return true;
}

void DeliveryQueue::unschedule(QueuedDelivery& delivery) {
  if (delivery.in_expiries.is_linked()) expiries_.erase(expiries_.iterator_to(delivery));
  if (delivery.schedule == nullptr) return;
  const auto found = schedules_.find(*std::exchange(delivery.schedule, nullptr));
  found->second.erase(found->second.iterator_to(delivery));
  if (found->second.empty()) schedules_.erase(found);
}

QueuedDelivery* DeliveryQueue::next_for(const ChannelState& channel, std::optional<Time> news_by,
                                        std::optional<Time> edits_by, Time now) {
  const auto rank = [](const QueuedDelivery& each) { return std::tuple(each.edit, each.due, each.event); };
  QueuedDelivery* next = nullptr;
  for (auto& [key, schedule] : schedules_) {
    QueuedDelivery& first = *schedule.begin();
    if (first.due > (key.edits ? edits_by : news_by) || channels_.target(key.chain, now) != &channel)
      continue;
    if (next == nullptr || rank(first) < rank(*next)) next = &first;
  }
  return next;
}

// An alert's events reach a channel in order, and each of them once, by whichever routes they come.
bool DeliveryQueue::must_wait(const QueuedDelivery& delivery, const ChannelState& channel) {
  for (QueuedDelivery* other : firsts(delivery.queued->event->alert)) {
    for (; other != nullptr && other != &delivery && other->event <= delivery.event;
         other = next_in_line(*other)) {
      if (other->retry_on_recovery && other->in_flight_on == nullptr) break;
      if (other->queued->has_reached(channel.name())) continue;
      if (other->event == delivery.event
              ? other->in_flight_on == &channel
              : std::ranges::count(channels_.chain_for(*other, *other->queued), channel.name()) > 0) {
        return true;
      }
    }
  }
  return false;
}

bool DeliveryQueue::pick(QueuedDelivery& delivery, const ChannelState& channel, Time now) {
  unschedule(delivery);
  if (must_wait(delivery, channel)) return false;
  const auto queued = delivery.queued;
  const bool at_most_once = channel.policy().at_most_once && !channel.traits.idempotent;
  // The channel may have refused the event by another route since this delivery was scheduled.
  if (apply(delivery, delivery_rules::Picked{channel.name(), at_most_once}, now) &&
      !queued->refused_by(channel.name())) {
    delivery.in_flight_on = &channel;
    return true;
  }
  advance(queued->event->alert, now);
  return false;
}

void DeliveryQueue::attempted(QueuedDelivery& delivery, const Outcome& outcome, double jitter, Time now) {
  const ChannelState& channel = *std::exchange(delivery.in_flight_on, nullptr);
  const auto queued = delivery.queued;
  delivery.tried = true;
  if (apply(delivery, delivery_rules::Attempted{channel.name(), outcome}, now) &&
      outcome.result == Result::transient)
    schedule(delivery, now + channels_.retry_delay(delivery, *queued, channel, jitter, now));
  advance(queued->event->alert, now);
}

void DeliveryQueue::channel_works(const std::string& channel, bool by_person, Time now) {
  for (const auto& alert : by_person ? alerts() : std::exchange(refused_alerts_, {})) {
    for (QueuedDelivery* first : firsts(alert)) {
      apply(*first, delivery_rules::ChannelWorks{channel, by_person}, now);
      if (by_person && first->due > now) unschedule(*first);  // It need not finish its backoff.
    }
    advance(alert, now);
  }
}

void DeliveryQueue::expire(Time now) {
  while (!expiries_.empty() && expiries_.begin()->expires <= now) {
    QueuedDelivery& delivery = *expiries_.begin();
    if (!delivery.tried && channels_.target(delivery.schedule->chain, now) != nullptr) {
      // It grew old while barkonce was not running, or behind other deliveries. It still gets a try.
      expiries_.erase(expiries_.begin());
      delivery.expires = now + 1min;
      expiries_.insert(delivery);
      continue;
    }
    const auto event = delivery.queued->event;
    apply(delivery, delivery_rules::Expired{}, now);
    advance(event->alert, now);
  }
}

void DeliveryQueue::reschedule_all(Time now) {
  for (QueuedDelivery& delivery : lines_) unschedule(delivery);
  for (const auto& alert : alerts()) advance(alert, now);
}

void DeliveryQueue::shift(Duration step) {
  for (QueuedDelivery& delivery : lines_) {
    delivery.queued_at += step;
    if (delivery.schedule != nullptr) schedule(delivery, delivery.due + step);
    save(delivery);
  }
}

void DeliveryQueue::each_first_due(const std::function<void(const ScheduleKey&, Time)>& visit) const {
  for (const auto& [key, schedule] : schedules_) visit(key, schedule.begin()->due);
}

std::optional<Time> DeliveryQueue::next_expiry() const {
  return expiries_.empty() ? std::nullopt : std::optional(expiries_.begin()->expires);
}

std::optional<Time> DeliveryQueue::oldest() const {
  std::optional<Time> oldest;
  for (const QueuedDelivery& delivery : lines_) {
    if (delivery.pending()) oldest = earliest(oldest, delivery.queued_at);
  }
  return oldest;
}

}  // namespace barkonce
