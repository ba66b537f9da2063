// What goes to the shelf, and when it comes back. That changes nothing but the order of different alerts.
#include <algorithm>

#include "barkonce/delivery/outbox.hpp"

namespace barkonce {

// One that has been tried has a time to keep, and one of an incident that is over keeps its audience known.
bool Outbox::fit_for_shelf(const Event& event, const Parcel& parcel) const {
  const auto incident = incidents_.find(event.incident);
  return parcel.attempts.empty() && parcel.fate != Fate::sending && !event.ended &&
         (incident == incidents_.end() || !incident->second.over) && !shelf_.holds(event.alert);
}

// Advances an alert, and shelves its only event if that is far back on each of its routes.
void Outbox::put_in_place(const std::string& alert, Time now) {
  advance(alert, now);
  const auto thread = threads_.find(alert);
  if (thread == threads_.end()) return;
  const auto letter = thread->second.begin()->second.front().letter;
  for (const auto& [route, queue] : thread->second) {
    const Item& item = queue.front();
    if (queue.size() > 1 || item.letter != letter || !item.lane ||
        (*item.lane)->second.untried <= options_.unshelved || !fit_for_shelf(*letter->event, item)) {
      return;
    }
  }

  Shelf::Folder folder{*letter};
  Shelf::Lanes lanes;
  Time expires = Time::max();
  for (auto& [route, queue] : thread->second) {
    Item& item = queue.front();
    lanes.insert((*item.lane)->first);
    expires = std::min(expires, item.expires.value_or(expires));
    dequeue(item);
    waiting_ -= item.standing ? 0 : 1;
    folder.parcels.push_back(item);
    release_incident(letter->event->incident);
  }
  shelf_.put(std::move(folder), lanes, expires);
  threads_.erase(thread);
}

// Returns its alert, which the caller must `advance`.
std::string Outbox::unshelve(Shelf::Folder folder) {
  const auto letter = std::make_shared<Letter>(std::move(folder.letter));
  for (Parcel& parcel : folder.parcels) add(std::move(parcel), letter);
  return letter->event->alert;
}

void Outbox::recall(const std::string& alert) {
  if (auto folder = shelf_.take(alert)) unshelve(std::move(*folder));
}

void Outbox::restock(Time now) {
  const auto has_room = [&](const Lane& lane) {
    const auto found = lanes_.find(lane);
    return found == lanes_.end() || found->second.untried < options_.unshelved;
  };
  while (bring_back(shelf_.take_for(has_room), now)) {
  }
}

// False if the page is empty.
bool Outbox::bring_back(std::vector<Shelf::Folder> page, Time now) {
  for (auto& folder : page) advance(unshelve(std::move(folder)), now);
  return !page.empty();
}

// Lanes or times have changed. Each folder passes through `amend`, and back if it still belongs there.
void Outbox::reshelve(Time now, const std::function<void(Shelf::Folder&)>& amend) {
  Shelf old = std::exchange(shelf_, {});
  for (std::vector<Shelf::Folder> page; !(page = old.take_any()).empty();) {
    for (auto& folder : page) {
      if (amend) amend(folder);
      put_in_place(unshelve(std::move(folder)), now);
    }
  }
}

}  // namespace barkonce
