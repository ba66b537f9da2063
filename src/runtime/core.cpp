#include "barkonce/runtime/core.hpp"

#include <fmt/format.h>

#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

constexpr std::size_t long_queue = 20;

Finding mute_channel(const std::string& channel, const Cause& cause) {
  return {.summary = fmt::format("channel {} is failing: {}", channel, cause.line),
          .headline = fmt::format("barkonce cannot send to {}", channel),
          .detail = cause.kind == CauseClass::permanent
                        ? "It refuses our messages, and trying again will not help."
                        : "It is not getting our messages. barkonce keeps trying.",
          .command = "barkonce test " + shell_word(channel),
          .cause = cause};
}

}  // namespace

Core::Core(Rulebook rules, std::vector<Destination> destinations, State state, const Options& options,
           Time now)
    : on_event_(options.on_event),
      alerts_(std::move(rules), std::move(state.alerts), now, options.runs_checks),
      outbox_(std::move(destinations), std::move(state.outbox),
              {.jitter = options.jitter,
               .hurried = options.hurried,
               .alerts_on =
                   options.runs_checks ? std::function([this] { return alerts_that_are_on(); }) : nullptr,
               .unshelved = options.unshelved},
              now),
      memories_(std::move(state.checkpoints)) {}

void Core::configure(Rulebook rules, std::vector<Destination> destinations, Time now) {
  alerts_.configure(std::move(rules), now);
  outbox_.configure(std::move(destinations), now);
}

std::vector<Event> Core::alerts_that_are_on() const {
  std::vector<Event> events;
  for (const Alert* alert : alerts_.all()) {
    if (alert->state.on) events.push_back(alerts_.event_for(*alert, EventType::firing, alert->seen_at));
  }
  return events;
}

std::string Core::checkpoint(const std::string& owner) const {
  const auto found = memories_.find(owner);
  return found == memories_.end() ? "" : found->second;
}

void Core::remember(const std::string& owner, std::string checkpoint, bool urgent) {
  const auto [known, first] = memories_.try_emplace(owner);
  // One that has not changed may still be waiting for a transaction.
  if (!first && known->second == checkpoint && !changed_memories_.contains(owner)) return;
  // Without its first memory, a log would be met anew after a crash, and what came since be skipped.
  urgent_memory_ = urgent_memory_ || urgent || first;
  changed_memories_[owner] = known->second = std::move(checkpoint);
}

void Core::forget_all_but(const std::set<std::string>& owners) {
  std::erase_if(memories_, [&](const auto& checkpoint) {
    if (owners.contains(checkpoint.first)) return false;
    changed_memories_[checkpoint.first].reset();
    return true;
  });
}

void Core::judge_self(const std::string& key, std::optional<Finding> problem, Time now) {
  const Alert* alert = alerts_.find(key);
  // A notice ends at its own time.
  if (!problem && (alert == nullptr || alert->state.seen == Verdict::ok || alert->deadline)) return;
  const Verdict verdict = problem ? Verdict::failing : Verdict::ok;
  alerts_.push(
      {.key = key, .observation = {.verdict = verdict, .finding = std::move(problem).value_or(Finding{})}},
      now);
}

void Core::raise_notice(const std::string& key, Finding finding, Time now) {
  alerts_.push({.key = key,
                .observation = {.verdict = Verdict::failing, .finding = std::move(finding)},
                .deadline = now + 1h},
               now);
}

void Core::report_gap(const std::string& check, const std::string& what, Time now) {
  raise_notice(std::string(own::gap) + check,
               {.summary = fmt::format("check {} has a gap: {}", check, what),
                .headline = fmt::format("barkonce may have missed a fault in the check {}", check),
                .detail = what},
               now);
}

void Core::retry(const Consignment& dead, const std::optional<Event>& recovery, Time now) {
  outbox_.retry(dead, now);
  // Whoever now hears of an old fault must also hear that it ended.
  if (recovery && dead.event.type != EventType::recovered) {
    outbox_.post(*recovery, {.notify_recovery = alerts_.rules().policy(recovery->alert).notify_recovery},
                 now);
  }
}

void Core::shift(Duration step, Time now) {
  absorb(now - step);
  alerts_.shift(step, now);
  outbox_.shift(step, now);
}

void Core::store_everything(Time now) {
  shift(0ms, now);  // A shift rewrites every stamp, and so every row that has one.
  changed_memories_.insert(memories_.begin(), memories_.end());
  urgent_memory_ = true;
}

// Passes the outbox's troubles to the engine, and the engine's events to the outbox.
void Core::absorb(Time now) {
  for (const auto& [channel, problem] : outbox_.take_conditions()) {
    judge_self(std::string(own::mute_channel) + channel,
               problem ? std::optional(mute_channel(channel, *problem)) : std::nullopt, now);
  }
  auto effects = alerts_.take_effects();
  for (auto& [event, channels, notify_recovery] : effects.announcements) {
    Outbox::Address address{.channels = std::move(channels), .notify_recovery = notify_recovery};
    const std::string& key = event.alert;
    if (key.starts_with(own::mute_channel) && !address.channels.empty()) {
      address = {.direct = true};
      for (const auto* port : outbox_.ports()) address.channels.push_back(port->destination.name);
      std::erase(address.channels, key.substr(own::mute_channel.size()));
    }
    if (on_event_) on_event_(event);
    outbox_.post(std::move(event), address, now);
  }
  work_.checks_to_run.merge(effects.checks_to_run);
  std::ranges::move(effects.actions, std::back_inserter(work_.actions));
}

Core::Work Core::advance(Time now, bool ship) {
  alerts_.tick(now);
  absorb(now);
  if (ship) work_.shipments = outbox_.ship(alerts_.rules().host, now);
  return std::exchange(work_, {});
}

std::optional<Time> Core::next_advance(Time now) const {
  const auto tick = alerts_.next_tick();
  const auto shipment = outbox_.next_shipment(now);
  return tick && shipment ? std::min(tick, shipment) : tick ? tick : shipment;
}

bool Core::has_changes() const { return urgent_memory_ || alerts_.has_changes() || outbox_.has_changes(); }

Batch Core::take_batch(std::size_t minor_changes, Time now) {
  absorb(now);  // A state stamp must never be stored without the event that it speaks of.
  urgent_memory_ = false;
  return {alerts_.take_changes(minor_changes), outbox_.take_changes(), std::exchange(changed_memories_, {}),
          outbox_.waiting() >= long_queue && outbox_.in_flight()};
}

}  // namespace barkonce
