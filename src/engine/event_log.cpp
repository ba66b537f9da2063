#include "barkonce/engine/event_log.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/crypto.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

// Null if the end of this suppression needs no explanation.
const char* release_note(SuppressionKind kind) {
  switch (kind) {
    case SuppressionKind::silence:
      return "Its silence has ended, and it is still failing.";
    case SuppressionKind::maintenance:
      return "Its maintenance window has ended, and it is still failing.";
    case SuppressionKind::dependency:
      return "What it depends on has recovered, but it is still failing.";
    case SuppressionKind::ack:
      break;
  }
  return nullptr;
}

std::string note_for(const Decision& decision, const AlertState& before, const Alert& alert, Time now) {
  const AlertState& after = alert.state;
  if (decision.suppressed_by || decision.type == EventType::recovered) return {};
  if (alert.stop.keeps_service_down()) return "barkonce has stopped it, and it has not run since.";
  if (const char* note = decision.released ? release_note(*decision.released) : nullptr) return note;
  if (decision.step)
    return fmt::format("Nobody has acknowledged it in {}.", human_duration(now - *after.first_notified_at));
  if (decision.type != EventType::escalated) return {};
  if (after.severity <= before.notified_severity) return "Its cause is now permanent.";
  return fmt::format("It went from {} to {}.", name_of(before.notified_severity), name_of(after.severity));
}

}  // namespace

EventLog::EventLog(const RuleSet& rules, AlertTable& alerts, std::int64_t last_sequence)
    : rules_(rules), alerts_(alerts), router_(rules), series_(random_hex(10)), sequence_(last_sequence) {
  // The history may have been pruned of an alert's events.
  alerts.each([this](const Alert& alert) { sequence_ = std::max(sequence_, alert.firing_id); });
}

Event EventLog::snapshot(const Alert& alert, EventType type, Time now) const {
  const auto origin = alert.source == Source::posted ? alert.finding->labels.get("host") : "";
  return {.firing_id = alert.firing_id,
          .alert = alert.key,
          .host = origin.empty() ? rules_.host : std::string(origin),
          .type = type,
          .severity = alert.state.severity,
          .flapping = alert.state.flapping,
          .finding = alert.finding,
          .since = alert.state.failing_since.value_or(now),
          .at = now};
}

void EventLog::number(Event& event) {
  event.sequence = ++sequence_;
  if (event.id.empty()) event.id = fmt::format("evt_{}{:012x}", series_, event.sequence);
}

Event& EventLog::draft(Alert& alert, EventType type, Route route, std::string note, Time now) {
  alerts_.must_store(alert);
  Event event = snapshot(alert, type, now);
  number(event);
  event.note = std::move(note);
  event.observations = std::exchange(alert.observations, 0);
  return drafts_.emplace_back(RoutedEvent{std::move(event), std::move(route)}).event;
}

Event& EventLog::add(Alert& alert, const Decision& decision, const AlertState& before, Time now) {
  if (!before.on) alert.firing_id = sequence_ + 1;
  Event& event = draft(alert, decision.type, router_.route(alert, decision),
                       note_for(decision, before, alert, now), now);
  event.suppressed_by = decision.suppressed_by;
  if (decision.type == EventType::recovered) {
    event.since = std::min(*before.failing_since, now);
    event.ended = std::min(before.ok_since.value_or(*alert.state.recovered_at), now);
    event.flapping = before.flapping;
    if (!before.first_notified_at) event.suppressed_by = before.suppressed_by;
  } else if (!decision.suppressed_by && alert.source != Source::reported) {
    event.next_reminder = rules_.policy(alert.key).repeat;
  }
  return event;
}

void EventLog::add_history(Alert& alert, EventType type, std::string note, Time now) {
  draft(alert, type, {}, std::move(note), now);
}

void EventLog::notify(Alert& alert, std::string note, Time now) {
  draft(alert, EventType::escalated, router_.route(alert, {.type = EventType::escalated}), std::move(note),
        now);
  alert.state.last_notified_at = now;
}

void EventLog::add_note(Alert& alert, std::string note, Time now) {
  const auto message = std::find_if(drafts_.rbegin(), drafts_.rend(), [&](const RoutedEvent& each) {
    return !each.route.channels.empty() && each.event.alert == alert.key;
  });
  if (message == drafts_.rend()) return notify(alert, std::move(note), now);
  message->event.note = std::string(trim(message->event.note + " " + note));
}

void EventLog::mark_ended(std::size_t first) {
  std::map<std::int64_t, Time> ends;
  for (std::size_t i = drafts_.size(); i-- > first;) {
    Event& event = drafts_[i].event;
    if (event.type == EventType::recovered) {
      ends[event.firing_id] = *event.ended;
      continue;
    }
    const auto end = ends.find(event.firing_id);
    event.ended = end != ends.end() ? end->second : alerts_.find(event.alert)->state.ok_since;
    if (event.ended) event.next_reminder.reset();
  }
}

}  // namespace barkonce
