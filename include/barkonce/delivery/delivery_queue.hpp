#pragma once

#include <set>

#include "barkonce/delivery/channel_set.hpp"
#include "barkonce/delivery/rules.hpp"
#include "barkonce/model/index.hpp"

namespace barkonce {

// Deliveries with the same chain are scheduled together, so that an outage or its end moves none of them.
struct ScheduleKey {
  FallbackChain chain;
  bool edits = false;
  auto operator<=>(const ScheduleKey&) const = default;
};

// A live delivery. Only DeliveryQueue changes it.
struct QueuedDelivery : Delivery {
  std::shared_ptr<QueuedEvent> queued;
  const ScheduleKey* schedule = nullptr;       // Set while it waits for its due time.
  const ChannelState* in_flight_on = nullptr;  // Set while it is being sent.
  Time due;
  Time expires;
  bool tried = false;  // By this process.
  IndexLink in_line;
  IndexLink in_schedule;
  IndexLink in_expiries;
};

// Owns the live deliveries and keeps them in order. The deliveries of one alert on one route form a line,
// and only the first of a line is scheduled. Every change to a delivery is a step of rules.hpp, and a
// delivery that is no longer live is deleted at once.
class DeliveryQueue {
 public:
  using Changes = std::map<std::pair<std::int64_t, std::string>, Delivery>;  // By event and route.

  DeliveryQueue(const ChannelSet& channels, NotificationLog& log) : channels_(channels), log_(log) {}
  DeliveryQueue(const DeliveryQueue&) = delete;
  ~DeliveryQueue();

  // After these three, call `advance` for the alert.
  QueuedDelivery& add(Delivery delivery, std::shared_ptr<QueuedEvent> queued);         // It does not `save`.
  bool apply(QueuedDelivery& delivery, const delivery_rules::Input& input, Time now);  // False if deleted.
  void erase(QueuedDelivery& delivery);
  void advance(const std::string& alert, Time now);  // Schedules the first of each of the alert's lines.

  QueuedDelivery* find(std::string_view alert, std::string_view route, std::int64_t event);
  QueuedDelivery* last(std::string_view alert, std::string_view route);
  std::vector<QueuedDelivery*> of_firing(std::string_view alert, std::int64_t firing_id);

  // The delivery that a channel should send next, among those that are due by these times. Null if none.
  QueuedDelivery* next_for(const ChannelState& channel, std::optional<Time> news_by,
                           std::optional<Time> edits_by, Time now);
  // Puts a delivery in flight. False if it must wait for an earlier delivery, or has become needless.
  bool pick(QueuedDelivery& delivery, const ChannelState& channel, Time now);
  void attempted(QueuedDelivery& delivery, const Outcome& outcome, double jitter, Time now);
  void channel_works(const std::string& channel, bool by_person, Time now);
  void expire(Time now);
  void reschedule_all(Time now);  // The channels have changed.
  void shift(Duration step);

  void each_first_due(const std::function<void(const ScheduleKey&, Time)>& visit) const;
  std::optional<Time> next_expiry() const;
  std::optional<Time> oldest() const;
  std::size_t pending() const { return pending_; }

  void save(const Delivery& delivery) { changes_[{delivery.event, delivery.route}] = delivery; }
  Changes take_changes() { return std::exchange(changes_, {}); }
  bool has_changes() const { return !changes_.empty(); }

  int new_dead_letters = 0;  // How many dead letters no message has mentioned yet.

 private:
  struct ByLine {
    using type = std::tuple<std::string_view, std::string_view, std::int64_t>;
    type operator()(const QueuedDelivery& each) const {
      return {each.queued->event->alert, each.route, each.event};
    }
  };
  template <Time QueuedDelivery::*time>
  struct ByTime {
    using type = std::tuple<Time, std::int64_t, std::string_view>;
    type operator()(const QueuedDelivery& each) const { return {each.*time, each.event, each.route}; }
  };
  using Schedule = Index<QueuedDelivery, &QueuedDelivery::in_schedule, ByTime<&QueuedDelivery::due>>;

  std::vector<QueuedDelivery*> firsts(std::string_view alert);
  QueuedDelivery* next_in_line(QueuedDelivery& delivery);
  std::set<std::string> alerts() const;
  bool must_wait(const QueuedDelivery& delivery, const ChannelState& channel);
  bool schedule(QueuedDelivery& delivery, Time due);  // False if no channel is left for it.
  void unschedule(QueuedDelivery& delivery);

  const ChannelSet& channels_;
  NotificationLog& log_;
  Index<QueuedDelivery, &QueuedDelivery::in_line, ByLine> lines_;
  std::map<ScheduleKey, Schedule> schedules_;  // None is empty.
  Index<QueuedDelivery, &QueuedDelivery::in_expiries, ByTime<&QueuedDelivery::expires>> expiries_;
  std::set<std::string> refused_alerts_;  // Alerts with a live dead letter that every channel has refused.
  std::size_t pending_ = 0;
  Changes changes_;
};

}  // namespace barkonce
