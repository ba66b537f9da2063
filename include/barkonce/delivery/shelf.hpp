#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <map>
#include <set>

#include "barkonce/delivery/parcel.hpp"
#include "barkonce/model/packed.hpp"

namespace barkonce {

// Parcels that would try the same channels in the same order wait together, so that an outage or its end
// moves none of them.
struct Lane {
  std::vector<std::string> channels;
  bool edits = false;
  auto operator<=>(const Lane&) const = default;
};

// An event in memory, shared by its parcels.
struct Letter {
  std::shared_ptr<const Event> event;
  std::vector<std::string> reached;
  std::vector<std::string> refused;
};

// The far end of long lanes, compressed by the page. It holds at most one event of an alert.
class Shelf {
 public:
  struct Folder {
    Letter letter;
    std::vector<Parcel> parcels;  // Those that are live.

    const std::string& alert() const { return letter.event->alert; }
  };
  using Lanes = std::set<Lane>;

  bool holds(std::string_view alert) const { return places_.contains(hash(alert)); }  // Or one like it.
  void put(Folder folder, const Lanes& lanes, Time expires);  // Throws if it `holds` that alert.
  std::optional<Folder> take(std::string_view alert);

  // These take a page each, the oldest first. It is empty if there is none.
  std::vector<Folder> take_for(const std::function<bool(const Lane&)>& has_room);
  std::vector<Folder> take_expired(Time now);
  std::vector<Folder> take_any();

  std::size_t waiting() const { return waiting_; }  // Parcels, but for dead ones that stand.
  Time next_expiry() const { return expiries_.empty() ? Time::max() : expiries_.begin()->first; }
  Time oldest() const;  // When the parcel that has waited longest was queued, or somewhat earlier.

 private:
  using Number = std::uint32_t;
  using Racks = std::map<Lanes, std::set<Number>>;
  struct Page {
    Racks::iterator rack;
    std::vector<Folder> loose;  // Until the page is full.
    Packed<std::vector<Folder>> packed;
    std::size_t left = 0;
    Time expires = Time::max();
    Time oldest = Time::max();
  };

  static std::uint32_t hash(std::string_view alert) { return std::hash<std::string_view>{}(alert); }
  std::vector<Folder> take_page(Number number);
  void discard(Number number);

  Racks racks_;
  std::map<Number, Page> pages_;
  std::set<std::pair<Time, Number>> expiries_;
  boost::unordered_flat_map<std::uint32_t, Number> places_;  // By the hash of the alert's key.
  Number last_page_ = 0;
  std::size_t waiting_ = 0;
};

}  // namespace barkonce
