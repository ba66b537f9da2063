// Where a parcel waits: in its alert's thread, and when it is first there, in a lane.
#include <algorithm>

#include "barkonce/delivery/outbox.hpp"

namespace barkonce {

std::shared_ptr<Letter> Outbox::letter_for(Event event, const std::vector<Parcel>& parcels) {
  auto letter = std::make_shared<Letter>(Letter{.event = std::make_shared<Event>(std::move(event))});
  for (const Parcel& parcel : parcels) {
    for (auto each = parcel.attempts.begin() + parcel.forgiven; each != parcel.attempts.end(); ++each) {
      if (each->result == Result::delivered) letter->reached.push_back(each->channel);
      if (each->result == Result::request) letter->refused.push_back(each->channel);
    }
  }
  return letter;
}

Outbox::Item& Outbox::add(Parcel parcel, const std::shared_ptr<Letter>& letter) {
  parcel.event = letter->event->sequence;
  Thread& thread = threads_[letter->event->alert];
  auto& queue = thread[parcel.route];
  // Only a dead letter that is retried belongs before the end.
  auto place = queue.end();
  while (place != queue.begin() && std::prev(place)->event > parcel.event &&
         std::prev(place)->carrier == nullptr)
    --place;
  if (place != queue.end()) dequeue(*place);
  place = queue.insert(place, Item{std::move(parcel), letter, &thread});
  place->position = place;
  ++incidents_[letter->event->incident].parcels;
  waiting_ += place->standing ? 0 : 1;
  return *place;
}

Outbox::Item* Outbox::item_of(const std::string& alert, const Parcel& parcel) {
  auto& queue = threads_[alert][parcel.route];
  const auto found = std::ranges::find(queue, parcel.event, &Parcel::event);
  return found == queue.end() ? nullptr : &*found;
}

std::vector<Outbox::Item*> Outbox::items() {
  std::vector<Item*> all;
  for (auto& [alert, thread] : threads_) {
    for (auto& [route, queue] : thread) {
      for (Item& item : queue) all.push_back(&item);
    }
  }
  return all;
}

// How often it has used up its tries on a channel. After the first round, a round is one try.
int Outbox::rounds(const Item& item, const std::string& channel) const {
  return std::max(0, item.tries(channel) - docks_.at(channel).destination.policy.retry.attempts + 1);
}

int Parcel::tries(const std::string& on) const {
  return static_cast<int>(std::count_if(
      attempts.begin() + forgiven, attempts.end(),
      [&](const Attempt& attempt) { return attempt.channel == on && attempt.result == Result::transient; }));
}

// The channels that may take it, in the order in which to try them.
std::vector<std::string> Outbox::lane_of(const Item& item) const {
  std::vector<std::string> lane;
  const auto offer = [&](const Port& port) {
    const Destination& to = port.destination;
    const bool wanted = item.direct || item.letter->event->severity >= to.policy.min_severity;
    if (wanted && std::ranges::count(item.letter->refused, to.name) == 0) lane.push_back(to.name);
  };
  if (dock_of(item.route) == nullptr && !item.direct) {
    // Its channel was renamed or removed. Any other is better than none.
    for (const Port* port : ports()) offer(*port);
  }
  for (const Dock* dock = dock_of(item.route); dock != nullptr;) {
    offer(*dock);
    dock = item.direct ? nullptr : dock_of(dock->destination.policy.fallback);
  }
  if (!item.attempts.empty())
    std::ranges::stable_sort(lane, {}, [&](const auto& name) { return rounds(item, name); });
  return lane;
}

void Outbox::enqueue(Item& item, Time due) {
  const auto lane = lane_of(item);
  if (lane.empty()) return;
  item.due = due;
  item.lane = lanes_.try_emplace({lane, item.edit}).first;
  (*item.lane)->second.emplace(item.place(due), &item);
  (*item.lane)->second.untried += item.attempts.empty() ? 1 : 0;
  if (item.standing) return;
  const Dock* route = dock_of(item.route);
  item.expires =
      item.queued_at + (route != nullptr ? route : dock_of(lane.front()))->destination.policy.give_up_after;
  expiries_.emplace(item.place(*item.expires), &item);
}

void Outbox::dequeue(Item& item) {
  if (const auto lane = std::exchange(item.lane, std::nullopt)) {
    (*lane)->second.erase(item.place(item.due));
    (*lane)->second.untried -= item.attempts.empty() ? 1 : 0;
  }
  if (const auto expires = std::exchange(item.expires, std::nullopt)) expiries_.erase(item.place(*expires));
}

// Puts the first parcel of each of an alert's routes in its lane. Call it after any of them has finished.
void Outbox::advance(const std::string& alert, Time now) {
  const auto found = threads_.find(alert);
  if (found == threads_.end()) return;
  Thread& thread = found->second;
  for (auto& [route, queue] : thread) {
    while (!queue.empty() && !queue.front().lane && queue.front().carrier == nullptr) {
      Item& first = queue.front();
      if (first.standing && !may_stand(first)) {
        finish(first, Fate::dead, first.remark);
        continue;
      }
      enqueue(first, now);
      if (first.lane) break;
      if (first.standing) {
        refused_alerts_.insert(alert);
        break;
      }
      bury(first, first.attempts.empty() ? "no channel is left that could take it" : "it was refused", true);
    }
  }
  std::erase_if(thread, [](const auto& route) { return route.second.empty(); });
  if (thread.empty()) {
    refused_alerts_.erase(alert);
    threads_.erase(found);
  }
}

bool Outbox::may_stand(const Item& item) const {
  const Event& event = *item.letter->event;
  const bool last = &item == &item.thread->at(item.route).back();
  return last && !event.ended && !heard(event) && !incidents_.at(event.incident).over;
}

void Outbox::bury(Item& item, std::string remark, bool may_return) {
  if (item.edit) return finish(item, Fate::superseded, "the first message could not be edited");
  const Event& event = *item.letter->event;
  if (event.type == EventType::recovered && !incidents_.at(event.incident).message_id(item.route)) {
    return finish(item, Fate::superseded, "this channel was not told of the firing");
  }
  if (item.fate != Fate::dead) set_new_dead_letters(new_dead_letters_ + 1);
  if (!may_return || !may_stand(item)) return finish(item, Fate::dead, std::move(remark));
  dequeue(item);
  waiting_ -= std::exchange(item.standing, true) ? 0 : 1;
  item.fate = Fate::dead;
  item.remark = std::move(remark);
  save(item);
}

void Outbox::finish(Item& item, Fate fate, std::string remark) {
  dequeue(item);
  waiting_ -= std::exchange(item.standing, false) ? 0 : 1;
  item.fate = fate;
  item.remark = std::move(remark);
  save(item);
  const auto incident = item.letter->event->incident;
  item.thread->at(item.route).erase(item.position);
  release_incident(incident);
}

void Outbox::save(const Parcel& parcel) { changes_.parcels[{parcel.event, parcel.route}] = parcel; }

void Outbox::save_incident(std::int64_t id) {
  const Incident& incident = incidents_.at(id);
  changes_.audiences[id] = {incident.receipts.unpacked(), incident.over};
}

void Outbox::release_incident(std::int64_t id) {
  Incident& incident = incidents_.at(id);
  if (--incident.parcels > 0 || (!incident.over && !incident.receipts.empty())) return;
  if (incident.over) changes_.audiences[id].reset();
  incidents_.erase(id);
}

}  // namespace barkonce
