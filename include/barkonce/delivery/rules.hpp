#pragma once

#include <variant>

#include "barkonce/delivery/delivery.hpp"
#include "barkonce/delivery/notification_log.hpp"

// The rules of one delivery, as a pure step. They own no clock, queue or channel.
namespace barkonce::delivery_rules {

// What can happen to a delivery.
struct Queued {
  const Event* previous;  // The alert's event that waits just before it on its route; may be null.
};
struct NewerEvent {  // The alert has a newer event for the same route.
  const Event& event;
};
struct FirstInLine {};    // No earlier event waits on its route.
struct NoChannelLeft {};  // Each channel of its route has refused it, or has been removed.
struct Picked {           // It is about to be sent.
  const std::string& channel;
  bool at_most_once = false;
};
struct Attempted {
  const std::string& channel;
  const Outcome& outcome;
};
struct Expired {};  // It has waited for `give_up_after`.
struct Loaded {};   // barkonce has started, and found it in the store.
struct ChannelWorks {
  const std::string& channel;
  bool by_person = false;  // Someone tested the channel or changed its settings.
};
struct Retried {};  // By `dead retry`.
struct Dropped {};  // By `dead drop`.

using Input = std::variant<Queued, NewerEvent, FirstInLine, NoChannelLeft, Picked, Attempted, Expired, Loaded,
                           ChannelWorks, Retried, Dropped>;

// What surrounds a delivery.
struct Context {
  QueuedEvent& queued;       // A step may change which channels it has reached, or was refused by.
  const Notified& notified;  // Of the event's firing.
  Time now;
  bool newest = true;  // No later event of the alert waits on the same route.
  bool in_flight = false;
};

void step(Delivery& delivery, const Input& input, const Context& context);

}  // namespace barkonce::delivery_rules
