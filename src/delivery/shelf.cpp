#include "barkonce/delivery/shelf.hpp"

#include <algorithm>
#include <stdexcept>

namespace barkonce {
namespace {

constexpr std::size_t folders_per_page = 32;

std::size_t waiting_in(const Shelf::Folder& folder) {
  return std::ranges::count(folder.parcels, false, &Parcel::standing);
}

}  // namespace

void Shelf::put(Folder folder, const Lanes& lanes, Time expires) {
  if (holds(folder.alert())) throw std::logic_error("the shelf has that place taken");
  waiting_ += waiting_in(folder);
  const auto rack = racks_.try_emplace(lanes).first;
  auto& numbers = rack->second;
  if (numbers.empty() || pages_.at(*numbers.rbegin()).loose.empty()) {
    numbers.insert(++last_page_);
    pages_[last_page_].rack = rack;
  }
  const Number number = *numbers.rbegin();
  Page& page = pages_.at(number);
  if (expires < page.expires) {
    expiries_.erase({std::exchange(page.expires, expires), number});
    expiries_.emplace(expires, number);
  }
  for (const Parcel& parcel : folder.parcels) {
    if (!parcel.standing) page.oldest = std::min(page.oldest, parcel.queued_at);
  }
  places_.emplace(hash(folder.alert()), number);
  page.loose.reserve(folders_per_page);
  page.loose.push_back(std::move(folder));
  if (++page.left == folders_per_page) page.packed = {std::exchange(page.loose, {}), "the shelf"};
}

std::optional<Shelf::Folder> Shelf::take(std::string_view alert) {
  const auto place = places_.find(hash(alert));
  if (place == places_.end()) return std::nullopt;
  const Number number = place->second;
  Page& page = pages_.at(number);
  auto unpacked = page.packed.unpacked();
  auto& folders = page.loose.empty() ? unpacked : page.loose;
  const auto found = std::ranges::find(folders, alert, &Folder::alert);
  if (found == folders.end()) return std::nullopt;  // Another key with the same hash.

  Folder folder = std::move(*found);
  folders.erase(found);
  places_.erase(place);
  waiting_ -= waiting_in(folder);
  if (--page.left == 0) discard(number);
  return folder;
}

std::vector<Shelf::Folder> Shelf::take_for(const std::function<bool(const Lane&)>& has_room) {
  for (const auto& [lanes, numbers] : racks_) {
    if (std::ranges::any_of(lanes, has_room)) return take_page(*numbers.begin());
  }
  return {};
}

std::vector<Shelf::Folder> Shelf::take_expired(Time now) {
  return next_expiry() <= now ? take_page(expiries_.begin()->second) : std::vector<Folder>{};
}

std::vector<Shelf::Folder> Shelf::take_any() {
  return pages_.empty() ? std::vector<Folder>{} : take_page(pages_.begin()->first);
}

Time Shelf::oldest() const {
  Time oldest = Time::max();
  for (const auto& [number, page] : pages_) oldest = std::min(oldest, page.oldest);
  return oldest;
}

std::vector<Shelf::Folder> Shelf::take_page(Number number) {
  Page& page = pages_.at(number);
  auto folders = page.loose.empty() ? page.packed.unpacked() : std::move(page.loose);
  // A packed page still has the bytes of those that were taken singly.
  std::erase_if(folders, [&](const Folder& folder) {
    const auto place = places_.find(hash(folder.alert()));
    return place == places_.end() || place->second != number;
  });
  for (const Folder& folder : folders) {
    places_.erase(hash(folder.alert()));
    waiting_ -= waiting_in(folder);
  }
  discard(number);
  return folders;
}

void Shelf::discard(Number number) {
  const auto page = pages_.extract(number);
  const auto rack = page.mapped().rack;
  expiries_.erase({page.mapped().expires, number});
  rack->second.erase(number);
  if (rack->second.empty()) racks_.erase(rack);
}

}  // namespace barkonce
