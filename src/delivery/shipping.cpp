// What leaves next, and on which channel.
#include <algorithm>

#include "barkonce/delivery/outbox.hpp"

namespace barkonce {
namespace {

constexpr std::size_t largest_digest = 10'000;
constexpr std::size_t largest_batch = 4 << 20;  // Of text, so that another barkonce takes it in one post.
constexpr Duration refresh_recoveries_for = 15min;
// A hurried process sits through the default retries, which take 10.5 s at most, and no more.
constexpr Duration patience = 12s;

std::size_t text_size(const Event& event) {
  const Finding& said = event.finding;
  std::size_t size = event.alert.size() + said.summary.size() + said.headline.size() + said.detail.size() +
                     said.command.size() + (said.cause ? said.cause->line.size() : 0);
  for (const auto& [name, value] : said.labels) size += name.size() + value.size();
  return size;
}

}  // namespace

// Whether events should pass a channel by, rather than wait for it.
bool Outbox::blocked(const Dock& dock, Time now) const {
  if (!dock.destination.has_secrets) return dock.destination.disabled;
  const ChannelHealth& health = dock.health;
  const BreakerState breaker = health.breaker.state(now);
  if (options_.hurried && dock.failing_since &&
      (breaker != BreakerState::closed || now - *dock.failing_since > patience)) {
    return true;
  }
  return health.halted_until > now || breaker == BreakerState::open ||
         (breaker == BreakerState::half_open && dock.busy) ||
         health.not_before > now + dock.destination.policy.breaker.max_cooldown;
}

const Outbox::Dock* Outbox::target(const std::vector<std::string>& lane, Time now) const {
  for (const auto& channel : lane) {
    if (const Dock* dock = dock_of(channel); dock != nullptr && !blocked(*dock, now)) return dock;
  }
  return nullptr;
}

Time Outbox::opens_at(const Dock& dock, bool edit) const {
  const bool folds = !edit && (!options_.hurried || more_to_come_);
  return std::max(
      {dock.health.not_before.value_or(Time{}), dock.paced_until, folds ? dock.folding_until : Time{}});
}

void Outbox::expire(Time now) {
  while (!expiries_.empty() && std::get<Time>(expiries_.begin()->first) <= now) {
    Item& item = *expiries_.begin()->second;
    if (!item.tried && target((*item.lane)->first.channels, now) != nullptr) {
      // It grew old while barkonce was not running, or behind others: that is no reason not to try.
      expiries_.erase(expiries_.begin());
      expiries_.emplace(item.place(*(item.expires = now + 1min)), &item);
      continue;
    }
    const std::string alert = item.letter->event->alert;
    bury(item, "no channel took it within give_up_after", true);
    put_in_place(alert, now);
  }
}

// Takes a parcel out of its lane. False if it has to wait for an earlier one, or has become needless.
bool Outbox::clear_to_leave(Item& item, const Dock& dock, Time now) {
  const std::string& channel = dock.destination.name;
  const auto reached = [&](const Item& each) {
    return std::ranges::count(each.letter->reached, channel) > 0;
  };
  dequeue(item);
  for (const auto& [route, queue] : *item.thread) {
    for (const Item& other : queue) {
      if (other.event > item.event || &other == &item || (other.standing && other.carrier == nullptr)) break;
      if (reached(other) || (other.event == item.event && other.carrier == nullptr)) continue;
      // The same event may be in this very message; an earlier one could still come this way.
      const bool in_the_way = other.event == item.event ? other.carrier == &dock
                                                        : std::ranges::count(lane_of(other), channel) > 0;
      if (in_the_way) return false;
    }
  }

  const Event& event = *item.letter->event;
  const auto message_id = incidents_.at(event.incident).message_id(channel);
  const bool refused = std::ranges::count(item.letter->refused, channel) > 0;
  const std::string alert = event.alert;
  if (reached(item)) {
    finish(item, Fate::superseded, "it reached " + channel + " by another route");
  } else if (event.type == EventType::recovered && (!message_id || (item.edit && message_id->empty()))) {
    finish(item, Fate::superseded,
           message_id ? "a digest is not edited" : "this channel was not told of the firing");
  } else if (!refused && (!item.standing || may_stand(item))) {
    return true;
  }
  advance(alert, now);
  return false;
}

std::vector<Outbox::Item*> Outbox::gather(const Dock& dock, Time now) {
  const bool folds = dock.traits.batches || (dock.traits.folds && dock.destination.policy.digest > 0ms);
  std::vector<Item*> items;
  std::size_t size = 0;
  while (items.empty() ||
         (folds && !items.front()->edit && items.size() < largest_digest && size < largest_batch)) {
    // News goes before edits. Once a digest is leaving, what waits for a retry may as well join it.
    Item* next = nullptr;
    const auto rank = [](const Item* item) { return std::tuple(item->edit, item->due, item->event); };
    for (const auto& [lane, queue] : lanes_) {
      if (queue.empty() || target(lane.channels, now) != &dock) continue;
      Item* first = queue.begin()->second;
      const bool ready =
          items.empty() ? std::max(first->due, opens_at(dock, first->edit)) <= now : !first->edit;
      if (ready && (next == nullptr || rank(first) < rank(next))) next = first;
    }
    if (next == nullptr) break;
    const bool leaves = clear_to_leave(*next, dock, now);
    restock(now);
    if (!leaves) continue;
    next->carrier = &dock;
    items.push_back(next);
    if (dock.traits.batches) size += text_size(*next->letter->event);
  }
  return items;
}

Shipment Outbox::load(Dock& dock, std::vector<Item*> items) {
  Shipment shipment{.to = dock.destination};
  for (Item* item : items) {
    shipment.events.push_back(item->letter->event);
    if (dock.destination.policy.at_most_once && !dock.traits.idempotent && !item->edit) {
      waiting_ += std::exchange(item->standing, false) ? 1 : 0;
      item->fate = Fate::sending;
      save(*item);
    }
  }
  const Item& first = *items.front();
  const auto message_id = incidents_.at(first.letter->event->incident).message_id(dock.destination.name);
  if (items.size() == 1 && message_id) shipment.notification.message_id = *message_id;
  shipment.notification.edit = first.edit;
  // A dead letter that goes after all need not announce itself.
  const auto returning = static_cast<int>(std::ranges::count(items, true, &Parcel::standing));
  dock.dead_letters_told = first.edit || dock.traits.tracks_state ? 0 : new_dead_letters_;
  shipment.notification.new_dead_letters = std::max(0, dock.dead_letters_told - returning);
  dock.flying = std::move(items);
  return shipment;
}

bool Outbox::refreshes(const Dock& dock, Time now) const {
  return dock.traits.refresh && options_.alerts_on && !blocked(dock, now);
}

Shipment Outbox::refresh(Dock& dock, Time now) {
  Shipment shipment{.to = dock.destination, .notification = {.refresh = true}};
  std::erase_if(dock.recoveries,
                [&](const auto& entry) { return entry.second->at < now - refresh_recoveries_for; });
  for (Event& event : options_.alerts_on()) {
    const auto incident = incidents_.find(event.incident);
    if (incident == incidents_.end() || !incident->second.message_id(dock.destination.name)) continue;
    dock.recoveries.erase(event.alert);
    shipment.events.push_back(std::make_shared<Event>(std::move(event)));
  }
  for (const auto& [alert, recovery] : dock.recoveries) shipment.events.push_back(recovery);
  dock.dead_letters_told = 0;
  dock.refresh_at = options_.hurried ? Time::max() : now + *dock.traits.refresh;
  return shipment;
}

std::vector<Shipment> Outbox::ship(const std::string& host, Time now) {
  do {
    expire(now);
  } while (bring_back(shelf_.take_expired(now), now));
  restock(now);
  std::erase_if(lanes_, [](const auto& lane) { return lane.second.empty(); });
  std::vector<Shipment> shipments;
  // A probe that leaves sends the rest of its lanes on to their fallbacks, so go round until none leaves.
  for (bool more = true; std::exchange(more, false);) {
    for (auto& [name, dock] : docks_) {
      if (dock.busy || !dock.destination.has_secrets) continue;
      const bool stale = refreshes(dock, now) && std::max(dock.refresh_at, opens_at(dock, true)) <= now;
      // Refreshes go first, or a long queue would make this host look silent; but news is the better probe.
      auto items = stale && dock.health.error.empty() ? std::vector<Item*>{} : gather(dock, now);
      if (items.empty() && !stale) continue;
      Shipment& shipment =
          shipments.emplace_back(items.empty() ? refresh(dock, now) : load(dock, std::move(items)));
      more = dock.busy = true;
      dock.credential_used = dock.health.credential;
      for (const auto& event : shipment.events) shipment.notification.events.push_back(event.get());
      shipment.notification.now = now;
      shipment.notification.host = host;
      shipment.notification.checkpoint = dock.health.checkpoint;
    }
  }
  return shipments;
}

// The next time that something could leave on a channel which is open to it now.
std::optional<Time> Outbox::next_departure(Time now) const {
  Time next = Time::max();
  for (const auto& [lane, queue] : lanes_) {
    const Dock* dock = queue.empty() ? nullptr : target(lane.channels, now);
    if (dock == nullptr || dock->busy || !dock->destination.has_secrets) continue;
    next = std::min(next, std::max(queue.begin()->second->due, opens_at(*dock, lane.edits)));
  }
  return next == Time::max() ? std::nullopt : std::optional(next);
}

std::optional<Time> Outbox::next_shipment(Time now) const {
  Time next = std::min(next_departure(now).value_or(Time::max()), shelf_.next_expiry());
  if (!expiries_.empty()) next = std::min(next, std::get<Time>(expiries_.begin()->first));
  for (const auto& [name, dock] : docks_) {
    if (dock.busy || !dock.destination.has_secrets) continue;
    if (refreshes(dock, now)) next = std::min(next, std::max(dock.refresh_at, opens_at(dock, true)));
    for (const auto& reopens :
         {dock.health.breaker.open_until, dock.health.halted_until, dock.health.not_before}) {
      if (reopens > now) next = std::min(next, *reopens);
    }
  }
  return next == Time::max() ? std::nullopt : std::optional(next);
}

bool Outbox::busy(Time now) const {
  const auto next = next_departure(now);
  return in_flight() || (next && *next <= now + patience);
}

}  // namespace barkonce
