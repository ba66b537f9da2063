#pragma once

#include <functional>
#include <list>
#include <set>
#include <unordered_map>
#include <utility>

#include "barkonce/delivery/destination.hpp"
#include "barkonce/delivery/shelf.hpp"

namespace barkonce {

// One message on its way out. A channel has one at a time.
struct Shipment {
  Destination to;
  Notification notification;
  std::vector<std::shared_ptr<const Event>> events;  // What the notice points at.
};

// The rules of delivery. Pure: `ship` says what to send, `settle` takes the answer, and whatever must
// be stored waits in `take_changes`. A shipment must not leave before the changes up to it are stored.
class Outbox {
 public:
  static constexpr std::size_t usually_unshelved = 200;

  struct Saved {
    std::vector<Packed<Consignment>> consignments;  // Those with a live parcel, oldest first.
    std::map<std::int64_t, Audience> audiences;
    std::map<std::string, ChannelHealth> health;
    int new_dead_letters = 0;
  };
  struct Changes {
    std::vector<std::shared_ptr<const Event>> events;
    std::map<std::pair<std::int64_t, std::string>, Parcel> parcels;
    std::map<std::int64_t, std::optional<Audience>> audiences;
    std::map<std::string, std::optional<ChannelHealth>> health;
    std::optional<int> new_dead_letters;

    bool empty() const;
  };
  struct Options {
    std::function<double()> jitter = random_jitter;
    // A process that is about to exit waits for no digest, and for no outage.
    bool hurried = false;
    // The state of every alert that is ON, for channels that need reminding. Unset: never remind them.
    std::function<std::vector<Event>()> alerts_on;
    std::size_t unshelved = usually_unshelved;  // How many of a lane's untried parcels stay at hand.
  };
  // A channel began to fail, failed again, or works again (no problem).
  struct Condition {
    std::string channel;
    std::optional<Cause> problem;
  };
  struct Counts {
    std::int64_t messages = 0;
    std::int64_t events = 0;
    std::array<std::int64_t, 4> attempts{};  // By Result.
  };

  Outbox(std::vector<Destination> destinations, Saved saved, Options options, Time now);
  void configure(std::vector<Destination> destinations, Time now);

  // Stores the event, and addresses it to these channels. A recovery goes by who was told instead.
  struct Address {
    std::vector<std::string> channels;
    bool direct = false;
    bool notify_recovery = false;
  };
  void post(Event event, const Address& address, Time now);

  void expect_more(bool more) { more_to_come_ = more; }  // Until then, even a hurried process folds.
  std::vector<Shipment> ship(const std::string& host, Time now);
  void settle(const std::string& channel, const SendResult& answer, Time now);
  std::optional<Time> next_shipment(Time now) const;  // Or the next time that something expires.
  bool busy(Time now) const;                          // Whether a hurried process should stay.
  bool in_flight() const;

  // `barkonce test` sent this by itself, with a credential that has this hash.
  void tested(Event event, const std::string& channel, const std::string& credential,
              const SendResult& answer, Time now);
  void retry(Consignment dead, Time now);  // Its dead parcels start afresh.
  void drop(const Consignment& dead, Time now);
  void shift(Duration step, Time now);  // The wall clock jumped.

  struct Port {
    Destination destination;
    ChannelTraits traits;
    ChannelHealth health;
    Counts counts;
  };
  std::vector<const Port*> ports() const;
  const Port* port(const std::string& channel) const;
  std::size_t waiting() const { return waiting_ + shelf_.waiting(); }
  std::optional<Time> oldest() const;

  std::vector<Condition> take_conditions() { return std::exchange(conditions_, {}); }
  Changes take_changes() { return std::exchange(changes_, {}); }
  bool has_changes() const { return !changes_.empty(); }

 private:
  struct Item;
  using Place = std::tuple<Time, std::int64_t, std::string_view>;
  using Queue = std::map<Place, Item*>;
  struct LaneQueue : Queue {
    std::size_t untried = 0;
  };
  // One alert's parcels, by route. Only the first on a route can leave, which keeps their order.
  using Thread = std::map<std::string, std::list<Item>>;
  struct Item : Parcel {
    std::shared_ptr<Letter> letter;
    Thread* thread = nullptr;
    std::list<Item>::iterator position;
    std::optional<std::map<Lane, LaneQueue>::iterator> lane;
    Time due;
    std::optional<Time> expires;
    const Port* carrier = nullptr;  // Set while it is in flight.
    bool tried = false;             // By this process.

    Place place(Time time) const { return {time, event, route}; }
  };
  struct Dock : Port {
    bool busy = false;
    bool retired = false;  // Removed by a reload, but still to answer.
    std::vector<Item*> flying;
    std::string credential_used;
    int dead_letters_told = 0;
    Time paced_until;
    Time folding_until;
    Time refresh_at;
    std::optional<Time> failing_since;
    std::map<std::string, std::shared_ptr<const Event>> recoveries;  // Recent ones, for refreshes.
  };
  struct Incident {  // Kept while it has parcels at hand, or has been told and is not over.
    Packed<Receipts> receipts;
    bool over = false;
    int parcels = 0;

    std::optional<std::string> message_id(std::string_view channel) const;  // Unset if it was not told.
    void set_receipts(const Receipts& all);
  };

  const Dock* dock_of(const std::string& channel) const;
  void take_in(Consignment saved, Time now);
  bool release_dead(const std::string& alert, const Parcel& stored);
  void set_new_dead_letters(int count);

  // posting.cpp
  void address_news(Parcel parcel, const std::shared_ptr<Letter>& letter);
  void address_recovery(const std::shared_ptr<Letter>& letter, bool audible, Time now);
  void drop_stale(std::list<Item>& queue, const Event& newer);
  bool heard(const Event& event) const;

  // queue.cpp
  static std::shared_ptr<Letter> letter_for(Event event, const std::vector<Parcel>& parcels);
  Item& add(Parcel parcel, const std::shared_ptr<Letter>& letter);
  Item* item_of(const std::string& alert, const Parcel& parcel);
  std::vector<Item*> items();
  int rounds(const Item& item, const std::string& channel) const;
  std::vector<std::string> lane_of(const Item& item) const;
  void enqueue(Item& item, Time due);
  void dequeue(Item& item);
  void advance(const std::string& alert, Time now);
  bool may_stand(const Item& item) const;
  void bury(Item& item, std::string remark, bool may_return);
  void finish(Item& item, Fate fate, std::string remark);
  void save(const Parcel& parcel);
  void save_incident(std::int64_t id);
  void release_incident(std::int64_t id);

  // shelving.cpp
  bool fit_for_shelf(const Event& event, const Parcel& parcel) const;
  void put_in_place(const std::string& alert, Time now);
  std::string unshelve(Shelf::Folder folder);
  void recall(const std::string& alert);
  void restock(Time now);
  bool bring_back(std::vector<Shelf::Folder> page, Time now);
  void reshelve(Time now, const std::function<void(Shelf::Folder&)>& amend = {});

  // shipping.cpp
  bool blocked(const Dock& dock, Time now) const;
  const Dock* target(const std::vector<std::string>& lane, Time now) const;
  Time opens_at(const Dock& dock, bool edit) const;
  void expire(Time now);
  bool clear_to_leave(Item& item, const Dock& dock, Time now);
  std::vector<Item*> gather(const Dock& dock, Time now);
  Shipment load(Dock& dock, std::vector<Item*> items);
  bool refreshes(const Dock& dock, Time now) const;
  Shipment refresh(Dock& dock, Time now);
  std::optional<Time> next_departure(Time now) const;

  // answers.cpp
  void note_success(Dock& dock, Time now);
  void note_failure(Dock& dock, const Outcome& outcome, Time now);
  void deliver(Item& item, Dock& dock, const std::string& message_id);
  void fail(Item& item, const Dock& dock, const Outcome& outcome, Time now);
  void revive(const std::string& channel, bool by_a_person, Time now);

  Options options_;
  std::map<std::string, Dock> docks_;
  std::unordered_map<std::string, Thread> threads_;
  std::map<Lane, LaneQueue> lanes_;
  Queue expiries_;
  Shelf shelf_;
  std::set<std::string> refused_alerts_;  // Those with a standing parcel that every channel refused.
  boost::unordered_flat_map<std::int64_t, Incident> incidents_;
  std::size_t waiting_ = 0;  // Of those at hand.
  int new_dead_letters_ = 0;
  bool more_to_come_ = false;
  std::vector<Condition> conditions_;
  Changes changes_;
};

}  // namespace barkonce
