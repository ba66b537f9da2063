// How observations and people's orders reach the rules.
#include "barkonce/engine/alerts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/digest.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

constexpr Duration together = 1min;  // A parent may be seen failing this long after its child was.

// Whoever made it, a finding is stored and sent only in this form.
Finding presentable(Finding finding, const Labels& configured) {
  for (std::string* text : {&finding.summary, &finding.headline, &finding.detail, &finding.command}) {
    *text = quotable(*text);
  }
  if (finding.cause) finding.cause->line = quotable(finding.cause->line);
  for (const auto& [name, value] : configured) add_label(finding.labels, name, value);
  return finding;
}

}  // namespace

const Policy& Rulebook::policy(std::string_view key) const {
  if (const auto found = checks.find(key); found != checks.end()) return found->second;
  const auto check = check_of(key);
  if (const auto found = checks.find(check); found != checks.end()) return found->second;
  return key.starts_with(own::silent_host) ? hosts : check == own::check ? own : pushed;
}

Alerts::Alerts(Rulebook rules, Saved saved, Time now, bool checks_run)
    : rules_(rules),
      started_(now),
      checks_run_(checks_run),
      series_(random_hex(10)),
      sequence_(saved.last_sequence),
      last_row_(saved.last_row),
      left_out_(saved.left_out) {
  alerts_.reserve(saved.alerts.size());
  for (Alert& stored : saved.alerts) {
    // Of two rows with one key, which a partial load can cause, the newer counts.
    if (Entry* older = entry_of(stored.key)) {
      if (older->state.open()) open_.erase(open_.iterator_to(*older));
      erase({older});
    }
    auto alert = std::make_unique<Entry>(Entry{std::move(stored)});
    // A command that was cut off may well have run, and it must not run twice.
    if (alert->stop.phase == Stop::Phase::stopping)
      alert->stop = {Stop::Phase::stopped, alert->stop.resumes, now};
    if (alert->stop.phase == Stop::Phase::resuming) alert->stop.phase = Stop::Phase::resumed;
    alert->stop.at = std::min(alert->stop.at, now);
    if (alert->state.open()) open_.insert(*alert);
    sequence_ = std::max(sequence_, alert->incident);
    last_row_ = std::max(last_row_, alert->row);
    alerts_.insert(std::move(alert));
  }
  for (Silence& silence : saved.silences) {
    // One that was set in the future dates from before the clock went back, and keeps its length.
    if (const auto ahead = silence.updated - now; ahead > 0ms) {
      for (Time* stamp : {&silence.starts, &silence.ends, &silence.updated}) *stamp -= ahead;
      changes_.silences.push_back(silence);
    }
    silences_.set(silence);
  }
  configure(std::move(rules), now);
}

void Alerts::configure(Rulebook rules, Time now) {
  std::vector<Entry*> gone;
  for (const auto& alert : alerts_) {
    // Only a process that runs the checks may judge that one is gone.
    const bool removed =
        checks_run_ && alert->source == Source::polled && !rules.policy(checker_of(*alert)).polled;
    if (removed) gone.push_back(alert.get());
  }
  std::ranges::sort(gone, {}, &Alert::key);
  if (rules.complete) {
    for (Entry* alert : gone) close(*alert, "Its check was removed from the configuration.", now);
    erase({gone.begin(), gone.end()});
  } else {
    const Finding stopped{.summary = "its check is not running, because the configuration has errors"};
    for (Entry* alert : gone) {
      // A check reports these when it runs again. An instance that was ok may never be seen again.
      if (alert->state.open() || alert->instance().empty())
        see(*alert, {.verdict = Verdict::unknown, .finding = stopped}, now);
    }
  }

  rules_ = std::move(rules);
  dependants_.clear();
  for (const auto& [name, policy] : rules_.checks) {
    for (const auto& parent : policy.depends_on) dependants_.emplace(check_of(parent), name);
  }
  schedule_all(now);
}

void Alerts::observe(const std::string& check, Look look, Time now) {
  looked_[check].began = look.began;
  const auto first_announcement = effects_.announcements.size();

  // Each subject's last ok, if any: what comes before that is past.
  std::map<std::string, std::size_t, std::less<>> last_ok;
  for (std::size_t i = 0; i < look.observations.size(); ++i) {
    std::size_t& index = last_ok[look.observations[i].instance];
    if (look.observations[i].verdict == Verdict::ok) index = i;
  }
  for (const Entry* alert : look.whole ? open_entries(check) : std::vector<Entry*>{}) {
    if (alert->source != Source::polled || last_ok.contains(alert->instance())) continue;
    look.observations.push_back({.instance = std::string(alert->instance()),
                                 .verdict = look.blind ? Verdict::unknown : Verdict::ok,
                                 .finding = {.summary = look.blind.value_or("")}});
  }

  for (std::size_t i = 0; i < look.observations.size(); ++i) {
    Observation& observation = look.observations[i];
    if (observation.verdict == Verdict::unknown && !look.blind) look.blind = observation.finding.summary;
    const bool past = i < last_ok[observation.instance];
    Entry& alert = entry(alert_key(check, observation.instance), Source::polled, now);
    see(alert, std::move(observation), now, past);
  }
  mark_over(first_announcement);
  watch_sight(check, look.blind, now);
  review_dependants(check, now);
}

void Alerts::watch_sight(const std::string& check, const std::optional<std::string>& blind, Time now) {
  const std::string key = std::string(own::blind_check) + check;
  if (const Alert* known = find(key); !blind && (known == nullptr || !known->state.open())) return;
  Observation observation;
  if (blind) {
    observation = {.verdict = Verdict::failing,
                   .finding = {.summary = fmt::format("check {} cannot see: {}", check, *blind),
                               .headline = fmt::format("barkonce cannot run the check {}", check),
                               .detail = *blind,
                               .command = "barkonce doctor"}};
  }
  see(entry(key, Source::polled, now), std::move(observation), now);
}

const Alert& Alerts::push(Push push, Time now) {
  Entry& alert = entry(push.key, push.source, now);
  // A nearer deadline is news; a later one can wait, since none expires just after a start.
  if (push.deadline < alert.deadline) touch(alert);
  alert.deadline = push.deadline;
  alert.digest = push.digest;
  see(alert, std::move(push.observation), now, false, std::move(push.extra));
  review_dependants(alert.check(), now);
  return alert;
}

void Alerts::renew(std::string_view key, Time deadline, Time now) {
  Entry& alert = *entry_of(key);
  alert.deadline = deadline;
  alert.seen_at = now;
  const AlertState& state = alert.state;
  const Policy& policy = rules_.policy(key);
  const auto due = [&](std::optional<Time> time) { return time && *time <= now; };
  if (state.seen != Verdict::failing || !state.announced_at || state.withheld ||
      due(reminds_at(state, policy)) || due(escalates_at(state, policy))) {
    return apply(alert, {state.seen, now, state.severity, state.permanent}, now);
  }
  // No message is owed, so there is no need to look for a hold.
  ++alert.observations;
  ++failures_seen_;
  settle(alert, alert.status(), now, now);
}

void Alerts::see(Entry& alert, Observation observation, Time now, bool past, std::string extra) {
  const Policy& policy = rules_.policy(alert.key);
  guard_stop(alert, observation);
  const Sighting sighting = sighting_of(observation, policy, now);
  alert.seen_at = now;
  const auto take_words = [&](bool with_finding) {
    Alert::Words words = alert.words();
    std::string blind = sighting.verdict == Verdict::unknown ? quotable(observation.finding.summary) : "";
    const bool reworded = with_finding && words.finding != observation.finding;
    if (words.extra != extra) touch(alert);
    if (!reworded && words.blind == blind && words.extra == extra) return;
    if (reworded) words.finding = presentable(std::move(observation.finding), policy.labels);
    alert.set_words({std::move(words.finding), std::move(blind), std::move(extra)});
  };
  // A failure's words go into its event; those of an ok must wait until its recovery has had the old ones.
  if (sighting.verdict != Verdict::ok) take_words(sighting.verdict == Verdict::failing);
  apply(alert, sighting, now, past);
  if (sighting.verdict == Verdict::ok) take_words(!alert.state.on);
  if (observation.runs && sighting.verdict == Verdict::failing && !past) {
    consider_stop(alert, *observation.runs, now);
  }
}

void Alerts::apply(Entry& alert, const Sighting& sighting, Time now, bool past) {
  const AlertState before = alert.state;
  const auto status_before = alert.status();
  Gate gate;
  alert.waiting = false;
  if (sighting.verdict == Verdict::failing) {
    alert.observations += sighting.fresh ? 1 : 0;
    failures_seen_ += sighting.fresh ? 1 : 0;
    // A fault that is over is held by what held it then.
    const auto held = holding(alert, past ? sighting.at : now);
    if (held && held->hold != Hold::ack) gate.hold = held->hold;
    if (past && gate.hold == Hold::dependency && find(held->by)->state.failing_since > sighting.at + together)
      gate.hold.reset();
    // What is already over cannot wait for an answer: the next observation would erase it.
    alert.waiting = gate.undecided = !gate.hold && !past && !before.announced_at && awaits_parent(alert, now);
  }
  const auto decision = step(alert.state, sighting, rules_.policy(alert.key), now, gate);
  if (decision) announce(alert, *decision, before, now);
  if (decision && past && quiet_time(alert, now)) effects_.announcements.back().event.quiet = true;
  if (alert.state != before) touch(alert);
  settle(alert, status_before, sighting.at, now);
}

// Steps an alert on which only time, or something around it, has acted.
void Alerts::review(Entry& alert, Time now) {
  const AlertState& state = alert.state;
  Sighting again{state.seen, now, state.severity, state.permanent, false};
  if (const auto expiry = expires_at(alert); expiry && now >= *expiry) {
    alert.deadline.reset();
    again.verdict = alert.source == Source::expected ? Verdict::failing : Verdict::ok;
  } else if (alert.source == Source::polled) {
    // Its check decides whether it is still failing, and for how long.
    again.at = alert.seen_at;
    consider_resume(alert, now);
    const bool released = state.withheld && !alert.waiting && !holding(alert, now);
    const auto step_due = escalates_at(state, rules_.policy(alert.key));
    const bool escalating = step_due && *step_due <= now && *step_due > alert.seen_at && !state.withheld;
    if ((released || escalating) && state.seen == Verdict::failing)
      effects_.checks_to_run.emplace(checker_of(alert));
    if (released || state.seen != Verdict::failing) return schedule(alert, now);
  }
  const bool was_on = state.on;
  apply(alert, again, now);
  if (state.on != was_on) review_dependants(alert.check(), now);
}

void Alerts::close(Entry& alert, std::string note, Time now) {
  const auto status_before = alert.status();
  if (const AlertState before = alert.state; before.on) {
    turn_off(alert.state, now);
    announce(alert, {.type = EventType::recovered}, before, now);
    effects_.announcements.back().event.note = std::move(note);
  }
  alert.state = {.recovered_at = alert.state.recovered_at};
  alert.deadline.reset();
  touch(alert);
  settle(alert, status_before, now, now);
}

std::vector<std::string> Alerts::acknowledge(const std::string& glob, const std::string& who, Time now) {
  std::vector<std::string> keys;
  for (Entry* alert : open_matching(glob)) {
    if (!alert->state.on) continue;
    keys.push_back(alert->key);
    if (std::exchange(alert->state.acked, true)) continue;
    record(*alert, EventType::acked, now).event.note = fmt::format("Acknowledged by {}.", who);
  }
  return keys;
}

std::vector<std::string> Alerts::resolve(const std::string& glob, const std::string& who, Time now) {
  std::vector<std::string> keys;
  for (Entry* alert : open_matching(glob)) {
    keys.push_back(alert->key);
    close(*alert, fmt::format("Resolved by {}.", who), now);
  }
  for (const auto& key : keys) review_dependants(check_of(key), now);
  return keys;
}

}  // namespace barkonce
