// Who an event is for, and which events it makes needless.
#include <algorithm>

#include "barkonce/delivery/outbox.hpp"

namespace barkonce {

void Outbox::post(Event event, const Address& address, Time now) {
  const auto letter = letter_for(std::move(event), {});
  const std::string alert = letter->event->alert;
  recall(alert);
  changes_.events.push_back(letter->event);
  if (letter->event->type == EventType::recovered) {
    address_recovery(letter, address.notify_recovery, now);
  } else {
    for (const auto& channel : std::set(address.channels.begin(), address.channels.end())) {
      const Dock* dock = dock_of(channel);
      if (dock == nullptr || letter->event->severity < dock->destination.policy.min_severity) continue;
      address_news({.route = channel, .direct = address.direct, .queued_at = now}, letter);
    }
  }
  put_in_place(alert, now);
}

void Outbox::address_news(Parcel parcel, const std::shared_ptr<Letter>& letter) {
  const Event& event = *letter->event;
  auto& queue = threads_[event.alert][parcel.route];
  drop_stale(queue, event);
  const bool repeats = event.type == EventType::reminder && !queue.empty() &&
                       queue.back().letter->event->incident == event.incident &&
                       queue.back().letter->event->type != EventType::reminder;
  Item& item = add(std::move(parcel), letter);
  save(item);
  if (repeats) finish(item, Fate::superseded, "an earlier message about this alert had not left yet");
}

// Newer word of an alert replaces a reminder that still waits, and a dead letter's claim to be sent.
void Outbox::drop_stale(std::list<Item>& queue, const Event& newer) {
  if (queue.empty() || queue.back().letter->event->incident != newer.incident ||
      queue.back().carrier != nullptr)
    return;
  Item& last = queue.back();
  if (last.standing) {
    finish(last, Fate::dead, last.remark);
  } else if (last.letter->event->type == EventType::reminder &&
             (newer.type != EventType::recovered || heard(newer))) {
    finish(last, Fate::superseded, "a newer event of this alert replaced it");
  }
}

bool Outbox::heard(const Event& event) const {
  const auto found = incidents_.find(event.incident);
  return found != incidents_.end() && !found->second.receipts.empty();
}

void Outbox::address_recovery(const std::shared_ptr<Letter>& letter, bool audible, Time now) {
  const Event& recovery = *letter->event;
  Incident& incident = incidents_[recovery.incident];
  incident.over = true;
  ++incident.parcels;  // Keeps it known until the end of this function.

  // It is for whoever was told, or may yet be.
  std::set<std::string> channels;
  for (const auto& [channel, message_id] : incident.receipts.unpacked()) channels.insert(channel);
  for (auto& [route, queue] : threads_[recovery.alert]) {
    drop_stale(queue, recovery);
    for (auto item = queue.rbegin();
         item != queue.rend() && item->letter->event->incident == recovery.incident; ++item) {
      std::ranges::copy(lane_of(*item), std::inserter(channels, channels.end()));
      if (auto& waiting = item->letter->event; !waiting->ended) {
        auto over = std::make_shared<Event>(*waiting);
        over->ended = recovery.ended;
        over->next_reminder.reset();
        changes_.events.push_back(waiting = std::move(over));
      }
    }
  }

  for (const auto& channel : channels) {
    const Dock* dock = dock_of(channel);
    if (dock == nullptr) continue;
    const bool sent = audible || dock->traits.tracks_state;
    Parcel parcel{
        .event = recovery.sequence, .route = channel, .direct = true, .edit = !sent, .queued_at = now};
    // Each dead letter of an incident that is retried brings the same recovery.
    if ((sent || dock->traits.edits) && item_of(recovery.alert, parcel) == nullptr)
      save(add(std::move(parcel), letter));
  }
  save_incident(recovery.incident);
  release_incident(recovery.incident);
}

}  // namespace barkonce
