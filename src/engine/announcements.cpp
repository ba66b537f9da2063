// From the rules' decisions to events, with their wording and their channels.
#include <fmt/format.h>

#include <algorithm>

#include "barkonce/engine/alerts.hpp"

namespace barkonce {
namespace {

std::string note_for(const Decision& decision, const AlertState& before, const AlertState& after, Time now) {
  if (decision.held) return {};
  if (decision.released == Hold::silence) return "Its silence has ended, and it is still failing.";
  if (decision.released == Hold::maintenance)
    return "Its maintenance window has ended, and it is still failing.";
  if (decision.released == Hold::dependency)
    return "What it depends on has recovered, but it is still failing.";
  if (decision.step)
    return fmt::format("Nobody has acknowledged it in {}.", spoken(now - *after.announced_at));
  if (decision.type != EventType::escalated) return {};
  if (after.severity <= before.told_severity) return "Its cause is now permanent.";
  return fmt::format("It went from {} to {}.", name_of(before.told_severity), name_of(after.severity));
}

}  // namespace

Event Alerts::event_for(const Alert& alert, EventType type, Time now) const {
  Finding finding = alert.finding();
  const auto origin = alert.source == Source::posted ? label_in(finding.labels, "host") : "";
  return {.incident = alert.incident,
          .type = type,
          .alert = alert.key,
          .host = origin.empty() ? rules_.host : std::string(origin),
          .severity = alert.state.severity,
          .flapping = alert.state.flapping,
          .finding = std::move(finding),
          .since = alert.state.failing_since.value_or(now),
          .at = now};
}

Announcement& Alerts::record(Entry& alert, EventType type, Time now) {
  touch(alert);
  Event event = event_for(alert, type, now);
  enter(event);
  event.observations = std::exchange(alert.observations, 0);
  return effects_.announcements.emplace_back(Announcement{.event = std::move(event)});
}

void Alerts::enter(Event& event) {
  event.sequence = ++sequence_;
  if (event.id.empty()) event.id = fmt::format("evt_{}{:012x}", series_, event.sequence);
}

void Alerts::announce(Entry& alert, const Decision& decision, const AlertState& before, Time now) {
  const Policy& policy = rules_.policy(alert.key);
  if (!before.on) alert.incident = sequence_ + 1;
  Announcement& announcement = record(alert, decision.type, now);
  Event& event = announcement.event;
  event.held = decision.held;
  event.note = note_for(decision, before, alert.state, now);

  if (decision.type == EventType::recovered) {
    event.since = std::min(*before.failing_since, now);
    event.ended = std::min(before.ok_since.value_or(*alert.state.recovered_at), now);
    event.flapping = before.flapping;
    event.quiet = quiet_time(alert, now).has_value();
    if (!before.announced_at) event.held = before.withheld;
    announcement.notify_recovery = policy.notify_recovery;
    alert.stop = {};
    alert.set_words({.finding = {.labels = event.finding.labels}});
    if (dependants_.contains(alert.check()) || !rules_.pushed.depends_on.empty())
      looked_[std::string(alert.check())].cleared = now;
  } else if (!decision.held) {
    if (alert.source != Source::reported) event.next_reminder = policy.repeat;
    if (alert.stop.holds_service()) event.note = "barkonce has stopped it, and it has not run since.";
    announcement.channels = decision.step ? policy.escalate[*decision.step].notify : audience(alert);
  }
}

// Its own channels, and those of the escalation steps taken so far.
std::vector<std::string> Alerts::audience(const Alert& alert) const {
  const Policy& policy = rules_.policy(alert.key);
  auto channels = policy.notify;
  for (int step = 0; step < std::min<int>(alert.state.steps_taken, policy.escalate.size()); ++step) {
    std::ranges::copy(policy.escalate[step].notify, std::back_inserter(channels));
  }
  return channels;
}

// A backlog can hold a fault's end as well as its beginning.
void Alerts::mark_over(std::size_t from) {
  std::map<std::int64_t, Time> ends;
  for (std::size_t i = effects_.announcements.size(); i-- > from;) {
    Event& event = effects_.announcements[i].event;
    if (event.type == EventType::recovered) {
      ends[event.incident] = *event.ended;
      continue;
    }
    const auto end = ends.find(event.incident);
    const MaybeTime ended = end != ends.end() ? end->second : find(event.alert)->state.ok_since;
    if (!ended) continue;
    event.ended = *ended;
    event.next_reminder.reset();
  }
}

}  // namespace barkonce
