#include "core.hpp"

#include <fmt/format.h>

#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

constexpr std::size_t long_queue = 20;

Finding channel_failure(const std::string& channel, const Cause& cause) {
  return {.summary = fmt::format("channel {} is failing: {}", channel, cause.line),
          .headline = fmt::format("barkonce cannot send to {}", channel),
          .detail = cause.kind == CauseClass::permanent
                        ? "It refuses our messages, and trying again will not help."
                        : "It is not getting our messages. barkonce keeps trying.",
          .command = "barkonce test " + shell_word(channel),
          .cause = cause};
}

RuleSet with_channels(RuleSet rules, const std::vector<Destination>& destinations) {
  for (const Destination& destination : destinations) rules.channels.push_back(destination.name);
  return rules;
}

}  // namespace

Core::Core(RuleSet rules, std::vector<Destination> destinations, State state, const Options& options,
           Time now)
    : on_event_(options.on_event),
      engine_(with_channels(std::move(rules), destinations), std::move(state.engine), now,
              options.runs_checks),
      outbox_(std::move(destinations), std::move(state.outbox),
              {.jitter = options.jitter,
               .one_shot = options.one_shot,
               .alerts_on =
                   options.runs_checks ? std::function([this] { return alerts_that_are_on(); }) : nullptr},
              now),
      checkpoints_(std::move(state.checkpoints)) {}

void Core::configure(RuleSet rules, std::vector<Destination> destinations, Time now) {
  engine_.configure(with_channels(std::move(rules), destinations), now);
  outbox_.configure(std::move(destinations), now);
}

std::vector<Event> Core::alerts_that_are_on() {
  std::vector<Event> events;
  for (const Alert& alert : engine_.alerts().open()) {
    if (alert.state.on)
      events.push_back(engine_.events().snapshot(alert, EventType::firing, alert.observed_at));
  }
  return events;
}

std::string Core::checkpoint(const std::string& name) const {
  const auto found = checkpoints_.find(name);
  return found == checkpoints_.end() ? "" : found->second;
}

void Core::set_checkpoint(const std::string& name, std::string checkpoint, bool urgent) {
  const auto [known, first] = checkpoints_.try_emplace(name);
  // A checkpoint that has not changed may still be waiting for a transaction.
  if (!first && known->second == checkpoint && !changed_checkpoints_.contains(name)) return;
  // Without its first checkpoint, a log would count as new after a crash, and lines would be skipped.
  urgent_checkpoint_ = urgent_checkpoint_ || urgent || first;
  changed_checkpoints_[name] = known->second = std::move(checkpoint);
}

void Core::keep_only_checkpoints(const std::set<std::string>& names) {
  std::erase_if(checkpoints_, [&](const auto& checkpoint) {
    if (names.contains(checkpoint.first)) return false;
    changed_checkpoints_[checkpoint.first].reset();
    return true;
  });
}

void Core::set_own_alert(const std::string& key, std::optional<Finding> problem, Time now) {
  const Alert* alert = engine_.alerts().find(key);
  // An alert from `raise_own_alert` ends at its deadline.
  if (!problem && (alert == nullptr || alert->state.verdict == Verdict::ok || alert->deadline)) return;
  const Verdict verdict = problem ? Verdict::failing : Verdict::ok;
  engine_.push(
      {.key = key, .observation = {.verdict = verdict, .finding = std::move(problem).value_or(Finding{})}},
      now);
}

void Core::raise_own_alert(const std::string& key, Finding finding, Time now) {
  engine_.push({.key = key,
                .observation = {.verdict = Verdict::failing, .finding = std::move(finding)},
                .deadline = now + 1h},
               now);
}

void Core::report_gap(const std::string& check, const std::string& what, Time now) {
  raise_own_alert(std::string(own::gap) + check,
                  {.summary = fmt::format("check {} has a gap: {}", check, what),
                   .headline = fmt::format("barkonce may have missed a fault in the check {}", check),
                   .detail = what},
                  now);
}

void Core::retry(const EventWithDeliveries& dead, const std::optional<Event>& recovery, Time now) {
  outbox_.settle_dead(dead, delivery_rules::Retried{}, now);
  // A channel that is now notified of an old failure must also get its recovery.
  if (recovery && dead.event.type != EventType::recovered) {
    outbox_.post(*recovery, {.notify_recovery = engine_.rules().policy(recovery->alert).notify_recovery},
                 now);
  }
}

void Core::shift(Duration step, Time now) {
  exchange_effects(now - step);
  engine_.shift(step, now);
  outbox_.shift(step);
}

void Core::store_everything(Time now) {
  shift(0ms, now);  // A shift marks every row that holds a time as changed.
  changed_checkpoints_.insert(checkpoints_.begin(), checkpoints_.end());
  urgent_checkpoint_ = true;
}

// Passes the channels' failures to the engine, and the engine's events to the outbox.
void Core::exchange_effects(Time now) {
  for (const auto& [channel, problem] : outbox_.take_conditions()) {
    set_own_alert(std::string(own::failed_channel) + channel,
                  problem ? std::optional(channel_failure(channel, *problem)) : std::nullopt, now);
  }
  auto effects = engine_.take_effects();
  for (auto& [event, route] : effects.events) {
    if (on_event_) on_event_(event);
    outbox_.post(std::move(event), route, now);
  }
  work_.checks_to_run.merge(effects.checks_to_run);
  std::ranges::move(effects.actions, std::back_inserter(work_.actions));
}

Core::Work Core::advance(Time now, bool send) {
  engine_.tick(now);
  exchange_effects(now);
  if (send) work_.messages = outbox_.dispatcher().take_due(engine_.rules().host, now);
  return std::exchange(work_, {});
}

std::optional<Time> Core::next_advance(Time now) const {
  return earliest(engine_.next_tick(), outbox_.dispatcher().next_due(now));
}

bool Core::has_changes() const {
  return urgent_checkpoint_ || engine_.has_changes() || outbox_.has_changes();
}

Batch Core::take_batch(std::size_t minor_changes, Time now) {
  exchange_effects(now);  // An alert's state must never be stored without its event.
  urgent_checkpoint_ = false;
  return {engine_.take_changes(minor_changes), outbox_.take_changes(),
          std::exchange(changed_checkpoints_, {}),
          outbox_.waiting() >= long_queue && outbox_.dispatcher().in_flight()};
}

}  // namespace barkonce
