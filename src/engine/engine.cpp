#include "barkonce/engine/engine.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

constexpr Duration start_grace = 5min;  // Senders have this long after a start to repeat their alerts.
constexpr std::size_t alerts_per_millisecond = 50;  // The review of a new silence waits in this proportion.

// Whoever made a finding, it is stored and sent only in this form: masked, printable and bounded.
Finding sanitized_finding(Finding finding, const Labels& configured) {
  for (std::string* text : {&finding.summary, &finding.headline, &finding.detail, &finding.command})
    *text = sanitized(*text);
  if (finding.cause) finding.cause->line = sanitized(finding.cause->line);
  finding.labels.add_all(configured);
  return finding;
}

std::vector<const Alert*> open_matching(const AlertTable& alerts, const std::string& glob) {
  return alerts.where([&](const Alert& alert) { return alert.state.open() && glob_match(glob, alert.key); });
}

}  // namespace

Engine::Engine(RuleSet rules, Saved saved, Time now, bool runs_checks)
    : rules_(rules),
      runs_checks_(runs_checks),
      started_(now),
      alerts_(std::move(saved.alerts)),
      silencer_(std::move(saved.silences), now),
      events_(rules_, alerts_, saved.last_sequence),
      breaker_(rules_, alerts_, suppressor_, events_, now) {
  configure(std::move(rules), now);
}

void Engine::configure(RuleSet rules, Time now) {
  // Only a process that runs the checks may decide that a check is gone.
  const auto orphans = alerts_.where([&](const Alert& alert) {
    return runs_checks_ && alert.source == Source::polled && !rules.policy(alert.evaluated_by()).polled;
  });
  const Finding disabled{.summary = "its check is not running, because the configuration has errors"};
  for (const Alert* alert : orphans) {
    if (rules.complete) {
      close(alerts_.edit(*alert), "Its check was removed from the configuration.", now);
    } else if (alert->state.open() || alert->instance().empty()) {
      // An instance that was ok is left alone, since its check may never report it again.
      take(alerts_.edit(*alert), {.verdict = Verdict::unknown, .finding = disabled}, now);
    }
  }
  if (rules.complete) alerts_.erase(orphans);
  rules_ = std::move(rules);
  inhibitor_.configure();
  review_all(now);
}

void Engine::observe(const std::string& check, Evaluation evaluation, Time now) {
  auto [observations, error, complete, began] = std::move(evaluation);
  inhibitor_.check_ran(check, began);
  const auto first_event = events_.size();

  // For each instance, the position of its last ok observation. Failures before that are past.
  std::map<std::string, std::size_t, std::less<>> last_ok;
  for (std::size_t i = 0; i < observations.size(); ++i) {
    std::size_t& position = last_ok[observations[i].instance];
    if (observations[i].verdict == Verdict::ok) position = i;
  }
  for (const Alert* alert : complete ? alerts_.open_of(check) : std::vector<const Alert*>{}) {
    if (alert->source != Source::polled || last_ok.contains(alert->instance())) continue;
    observations.push_back({.instance = std::string(alert->instance()),
                            .verdict = error ? Verdict::unknown : Verdict::ok,
                            .finding = {.summary = error.value_or("")}});
  }

  for (std::size_t i = 0; i < observations.size(); ++i) {
    Observation& observation = observations[i];
    if (observation.verdict == Verdict::unknown && !error) error = observation.finding.summary;
    const bool past = i < last_ok[observation.instance];
    Alert& alert = alerts_.find_or_add(alert_key(check, observation.instance), Source::polled, now);
    take(alert, std::move(observation), now, past);
  }
  events_.mark_ended(first_event);
  set_check_error(check, error, now);
  review_children(check, now);
}

void Engine::set_check_error(const std::string& check, const std::optional<std::string>& error, Time now) {
  const std::string key = std::string(own::failed_check) + check;
  if (const Alert* known = alerts_.find(key); !error && (known == nullptr || !known->state.open())) return;
  Observation observation;
  if (error) {
    observation = {.verdict = Verdict::failing,
                   .finding = {.summary = fmt::format("check {} cannot see: {}", check, *error),
                               .headline = fmt::format("barkonce cannot run the check {}", check),
                               .detail = *error,
                               .command = "barkonce doctor"}};
  }
  take(alerts_.find_or_add(key, Source::polled, now), std::move(observation), now);
}

const Alert& Engine::push(Push push, Time now) {
  Alert& alert = alerts_.find_or_add(push.key, push.source, now);
  // A later deadline need not be stored at once, since no alert expires just after a start.
  if (push.deadline < alert.deadline || push.posted != alert.posted) alerts_.must_store(alert);
  alert.deadline = push.deadline;
  alert.posted = std::move(push.posted);
  alert.content_hash = push.content_hash;
  take(alert, std::move(push.observation), now);
  review_children(alert.check(), now);
  return alert;
}

void Engine::renew(const Alert& pushed, Time deadline, Time now) {
  Alert& alert = alerts_.edit(pushed);
  alert.deadline = deadline;
  alert.observed_at = now;
  const AlertState& state = alert.state;
  const Policy& policy = rules_.policy(alert.key);
  const auto due = [&](std::optional<Time> time) { return time && *time <= now; };
  if (state.verdict != Verdict::failing || !state.first_notified_at || state.suppressed_by ||
      due(reminds_at(state, policy)) || due(escalates_at(state, policy))) {
    return apply(alert, {state.verdict, now, state.severity, state.permanent}, now);
  }
  // No notification is due, so the search through the silences can be skipped.
  ++alert.observations;
  ++failures_observed_;
  updated(alert, alert.status(), now, now);
}

void Engine::take(Alert& alert, Observation observation, Time now, bool past) {
  const Policy& policy = rules_.policy(alert.key);
  breaker_.correct(alert, observation);
  const Sample sample = sample_of(observation, policy, now);
  alert.observed_at = now;
  alert.check_error = sample.verdict == Verdict::unknown ? sanitized(observation.finding.summary) : "";
  const auto take_finding = [&] {
    if (*alert.finding != observation.finding)
      alert.finding = sanitized_finding(std::move(observation.finding), policy.labels);
  };
  // A recovery event quotes the last failure, so the finding of an ok observation is taken only afterwards.
  if (sample.verdict == Verdict::failing) take_finding();
  apply(alert, sample, now, past);
  if (sample.verdict == Verdict::ok && !alert.state.on) take_finding();
  if (observation.runs && sample.verdict == Verdict::failing && !past)
    breaker_.stop_if_looping(alert, *observation.runs, now);
}

void Engine::apply(Alert& alert, const Sample& sample, Time now, bool past) {
  const AlertState before = alert.state;
  const auto status_before = alert.status();
  const bool failing = sample.verdict == Verdict::failing;
  if (failing && sample.fresh) {
    ++alert.observations;
    ++failures_observed_;
  }
  // A silence can match on the severity, so the suppressor must see the new one.
  if (failing) alert.state.severity = sample.severity;
  const Gate gate = failing ? gate_for(alert, sample.at, now, past) : Gate{};
  alert.awaits_parent = gate.awaits_parent;
  if (const auto decision = step(alert.state, sample, rules_.policy(alert.key), now, gate)) {
    Event& event = emit(alert, *decision, before, now);
    if (past && suppressor_.muted(alert, now)) event.quiet = true;
  }
  if (alert.state != before) alerts_.must_store(alert);
  updated(alert, status_before, sample.at, now);
}

Gate Engine::gate_for(const Alert& alert, Time at, Time now, bool past) {
  const auto found = past ? suppressor_.past_suppression(alert, at) : suppressor_.suppression(alert, now);
  if (found && found->kind != SuppressionKind::ack)
    return {found->kind};  // The rules apply an ack themselves.
  // A past failure cannot wait for its parent, because the next observation ends it.
  if (past || alert.state.first_notified_at || !runs_checks_) return {};
  const auto checks = inhibitor_.checks_to_wait_for(alert, now);
  checks_to_run_.insert(checks.begin(), checks.end());
  return {.awaits_parent = !checks.empty() || inhibitor_.has_failing_parent(alert)};
}

Event& Engine::emit(Alert& alert, const Decision& decision, const AlertState& before, Time now) {
  Event& event = events_.add(alert, decision, before, now);
  if (decision.type == EventType::recovered) {
    event.quiet = suppressor_.muted(alert, now).has_value();
    alert.stop = {};
    alert.finding = Finding{.labels = alert.finding->labels};
    alert.check_error.clear();
    alert.posted.reset();
    inhibitor_.alert_recovered(alert.check(), now);
  }
  return event;
}

void Engine::close(Alert& alert, std::string note, Time now) {
  const auto status_before = alert.status();
  if (const AlertState before = alert.state; before.on) {
    turn_off(alert.state, now);
    emit(alert, {.type = EventType::recovered}, before, now).note = std::move(note);
  }
  alert.state = {.recovered_at = alert.state.recovered_at};
  alert.deadline.reset();
  alerts_.must_store(alert);
  updated(alert, status_before, now, now);
}

void Engine::action_finished(const Action& action, const Exit& exit, Time now) {
  const Alert* alert = alerts_.find(action.key);
  if (alert == nullptr || !alert->state.open() || !alert->stop.keeps_service_down()) return;
  breaker_.finished(alerts_.edit(*alert), action, exit, now);
  checks_to_run_.emplace(alert->check());
  schedule(*alert, now);
}

std::vector<std::string> Engine::acknowledge(const std::string& glob, const std::string& who, Time now) {
  std::vector<std::string> keys;
  for (const Alert* found : open_matching(alerts_, glob)) {
    Alert& alert = alerts_.edit(*found);
    if (!alert.state.on) continue;
    keys.push_back(alert.key);
    if (!std::exchange(alert.state.acked, true))
      events_.add_history(alert, EventType::acked, fmt::format("Acknowledged by {}.", who), now);
  }
  return keys;
}

std::vector<std::string> Engine::resolve(const std::string& glob, const std::string& who, Time now) {
  std::vector<std::string> keys;
  for (const Alert* alert : open_matching(alerts_, glob)) {
    keys.push_back(alert->key);
    close(alerts_.edit(*alert), fmt::format("Resolved by {}.", who), now);
  }
  for (const auto& key : keys) review_children(check_of(key), now);
  return keys;
}

void Engine::set_silence(Silence silence, Time now) {
  // A process that runs no checks exits in a moment, so its review cannot wait.
  const Duration wait(runs_checks_ ? alerts_.open().size() / alerts_per_millisecond : 0);
  silencer_.set(std::move(silence), now, wait);
  review_silenced(now);
}

void Engine::end_silence(Silence silence, Time now) {
  if (silence.ends <= now) return;
  silence.starts = std::min(silence.starts, now);
  silence.ends = now;
  set_silence(std::move(silence), now);
}

void Engine::tick(Time now) {
  review_silenced(now);
  while (Alert* alert = alerts_.take_due(now)) review(*alert, now);
}

std::optional<Time> Engine::next_tick() const {
  return earliest(alerts_.next_review(), silencer_.next_review());
}

// Steps an alert that has no new observation, because time has passed or its surroundings have changed.
void Engine::review(Alert& alert, Time now) {
  const AlertState& state = alert.state;
  Sample sample{state.verdict, now, state.severity, state.permanent, false};
  if (const auto expiry = expires_at(alert); expiry && now >= *expiry) {
    alert.deadline.reset();
    sample.verdict = alert.source == Source::expected ? Verdict::failing : Verdict::ok;
  } else if (alert.source == Source::polled) {
    // Only the alert's check can say whether it is still failing, so a notification waits for a new run.
    sample.at = alert.observed_at;
    if (runs_checks_) breaker_.resume_if_due(alert, now);
    const bool released = state.suppressed_by && !alert.awaits_parent && !suppression(alert, now);
    const auto step_due = escalates_at(state, rules_.policy(alert.key));
    const bool escalating =
        step_due && *step_due <= now && *step_due > alert.observed_at && !state.suppressed_by;
    if ((released || escalating) && state.verdict == Verdict::failing)
      checks_to_run_.insert(alert.evaluated_by());
    if (released || state.verdict != Verdict::failing) return schedule(alert, now);
  }
  const bool was_on = state.on;
  apply(alert, sample, now);
  if (state.on != was_on) review_children(alert.check(), now);
}

void Engine::review_children(std::string_view check, Time now) {
  for (const Alert* child : inhibitor_.children_waiting_on(check)) alerts_.review_at(*child, now);
}

void Engine::review_silenced(Time now) {
  for (auto& [alert, note] : silencer_.review(alerts_, now)) {
    if (!note.empty()) events_.add_history(alerts_.edit(*alert), EventType::action, std::move(note), now);
    alerts_.review_at(*alert, now);
  }
}

void Engine::review_all(Time now) {
  const auto has_timer = [](const Alert& alert) { return alert.state.open() || alert.deadline; };
  for (const Alert* alert : alerts_.where(has_timer)) alerts_.review_at(*alert, now);
}

void Engine::updated(Alert& alert, std::string_view status_before, Time at, Time now) {
  if (alert.status() != status_before) {
    const bool failing = alert.state.open() && alert.state.verdict != Verdict::unknown;
    alert.since = failing ? *alert.state.failing_since : at;
  }
  alerts_.updated(alert);
  schedule(alert, now);
}

// Plans a review for the next time at which the alert can change without an observation.
void Engine::schedule(const Alert& alert, Time now) {
  const AlertState& state = alert.state;
  const Policy& policy = rules_.policy(alert.key);
  const auto consider = [&](std::optional<Time> due) {
    if (due > now) alerts_.review_at(alert, *due);
  };
  if (const auto expiry = expires_at(alert)) alerts_.review_at(alert, *expiry);
  if (!state.open()) return;
  if (const auto due = escalates_at(state, policy); due && state.verdict == Verdict::failing) {
    // Steps that are overdue follow each other at once, if the failure is confirmed for that time.
    const bool confirmed = alert.source != Source::polled || *due <= alert.observed_at;
    confirmed && !state.suppressed_by ? alerts_.review_at(alert, *due) : consider(due);
  }
  consider(breaker_.resumes_at(alert));
  if (alert.source != Source::polled) {
    consider(fires_at(state, policy));
    consider(recovers_at(state, policy));
  }
  if (state.suppressed_by || alert.stop.keeps_service_down()) {
    if (const auto found = suppression(alert, now)) consider(found->until);
  }
}

std::optional<Time> Engine::expires_at(const Alert& alert) const {
  if (!alert.deadline || alert.source == Source::reported) return alert.deadline;  // No sender renews these.
  // A host that has posted since the start needs no more time to find this process.
  const bool reconnected = alert.observed_at >= started_ && alert.source == Source::expected;
  return std::max({*alert.deadline, stall_grace_ends_, reconnected ? Time{} : started_ + start_grace});
}

void Engine::stalled(Duration length, Time now) {
  stall_grace_ends_ = std::max(stall_grace_ends_, now + std::min(length, start_grace));
}

void Engine::shift(Duration step, Time now) {
  started_ += step;
  stall_grace_ends_ += step;
  for (const Alert* found : alerts_.where([](const Alert&) { return true; })) {
    Alert& alert = alerts_.edit(*found);
    for (auto* stamp : alert.state.stamps()) shift_time(*stamp, step);
    shift_time(alert.deadline, step);
    for (Time* stamp : {&alert.since, &alert.observed_at, &alert.stop.at}) *stamp += step;
    alerts_.must_store(alert);
  }
  silencer_.shift(step);
  inhibitor_.shift(step);
  review_all(now);
}

void Engine::forget_old(Time now) {
  const Duration kept = std::min<Duration>(rules_.retention, 7 * 24h);
  alerts_.erase(alerts_.where([&](const Alert& alert) {
    const bool may_flap = alert.state.recovered_at > now - rules_.policy(alert.key).flap_window;
    const bool whole_check = alert.source == Source::polled && alert.instance().empty();
    const Duration age_limit = alert.source == Source::posted ? std::min<Duration>(kept, 15min) : kept;
    return !alert.state.open() && !alert.deadline && !may_flap && !whole_check &&
           alert.observed_at < now - age_limit;
  }));
  silencer_.forget_ended(now - kept);
}

}  // namespace barkonce
