#pragma once

#include "barkonce/engine/alert_table.hpp"
#include "barkonce/engine/router.hpp"

namespace barkonce {

struct RoutedEvent {
  Event event;
  Route route;
};

// Makes the events of the history, with their numbers, wording and routes. An event is a draft until `take`:
// what the engine learns before then can still be added to it.
class EventLog {
 public:
  EventLog(const RuleSet& rules, AlertTable& alerts, std::int64_t last_sequence);

  Event& add(Alert& alert, const Decision& decision, const AlertState& before, Time now);
  void add_history(Alert& alert, EventType type, std::string note, Time now);  // It goes to no channel.
  void notify(Alert& alert, std::string note, Time now);    // A new message to the alert's channels.
  void add_note(Alert& alert, std::string note, Time now);  // Joins a draft message if there is one.
  // A backlog can hold the end of a failure as well as its beginning. Drafts from `first` on then say so.
  void mark_ended(std::size_t first);

  Event snapshot(const Alert& alert, EventType type, Time now) const;  // Not a part of the history.
  void number(Event& event);  // Gives an event that was made elsewhere its place in the history.

  std::size_t size() const { return drafts_.size(); }
  std::vector<RoutedEvent> take() { return std::exchange(drafts_, {}); }

 private:
  Event& draft(Alert& alert, EventType type, Route route, std::string note, Time now);

  const RuleSet& rules_;
  AlertTable& alerts_;
  Router router_;
  std::string series_;  // A random part of each id, since other hosts use the same sequence numbers.
  std::int64_t sequence_;
  std::vector<RoutedEvent> drafts_;
};

}  // namespace barkonce
