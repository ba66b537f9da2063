// The table of alerts: finding them, their agenda, and what has changed.
#include <algorithm>

#include "barkonce/engine/alerts.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

// Senders get this long after a start to say again what is still so.
constexpr Duration start_grace = 5min;
constexpr std::size_t most_alerts = 500'000;

}  // namespace

Alerts::Entry* Alerts::entry_of(std::string_view key) const {
  const auto found = alerts_.find(key);
  return found == alerts_.end() ? nullptr : found->get();
}

std::optional<std::string> Alerts::no_room() const {
  if (size() + left_out_ < most_alerts) return std::nullopt;
  return "there are " + std::to_string(most_alerts) + " alerts already, which is the limit";
}

void Alerts::each(const std::function<void(const Alert&)>& visit) const {
  for (const auto& alert : alerts_) {
    // Those about barkonce itself are of no interest until they have been ON.
    if (alert->check() != own::check || alert->incident != 0 || alert->source == Source::expected)
      visit(*alert);
  }
}

std::vector<const Alert*> Alerts::all() const {
  std::vector<const Alert*> listed;
  each([&](const Alert& alert) { listed.push_back(&alert); });
  std::ranges::sort(listed, {}, &Alert::key);
  return listed;
}

std::vector<const Alert*> Alerts::open_after(std::string_view key, std::size_t most) const {
  std::vector<const Alert*> listed;
  for (auto next = open_.upper_bound(key); next != open_.end() && listed.size() < most; ++next)
    listed.push_back(&*next);
  return listed;
}

std::vector<std::string> Alerts::open_instances(std::string_view check) const {
  std::vector<std::string> instances;
  for (const Entry* alert : open_entries(check)) {
    if (alert->source == Source::polled) instances.emplace_back(alert->instance());
  }
  return instances;
}

std::vector<Alerts::Entry*> Alerts::open_entries(std::string_view check) const {
  std::vector<Entry*> entries;
  if (const auto whole = open_.find(check); whole != open_.end()) entries.push_back(&*whole);
  const std::string prefix = std::string(check) + '/';
  for (auto each = open_.lower_bound(prefix); each != open_.end() && each->key.starts_with(prefix); ++each) {
    entries.push_back(&*each);
  }
  return entries;
}

std::vector<Alerts::Entry*> Alerts::open_matching(const std::string& glob) {
  std::vector<Entry*> entries;
  for (Entry& alert : open_) {
    if (glob_match(glob, alert.key)) entries.push_back(&alert);
  }
  return entries;
}

Alerts::Entry& Alerts::entry(const std::string& key, Source source, Time now) {
  Entry* alert = entry_of(key);
  if (alert == nullptr) {
    alert = alerts_.insert(std::make_unique<Entry>(Entry{{.row = ++last_row_, .key = key, .since = now}}))
                .first->get();
    touch(*alert);
  }
  alert->source = source;
  return *alert;
}

void Alerts::settle(Entry& alert, std::string_view status_before, Time at, Time now) {
  if (alert.status() != status_before) {
    const bool failing = alert.state.open() && alert.state.seen != Verdict::unknown;
    alert.since = failing ? *alert.state.failing_since : at;
  }
  if (alert.state.open() && !alert.in_open.is_linked()) open_.insert(alert);
  if (!alert.state.open() && alert.in_open.is_linked()) open_.erase(open_.iterator_to(alert));
  if (!alert.changed && !std::exchange(alert.minor, true)) minor_.push_back(&alert);
  schedule(alert, now);
}

std::optional<Time> Alerts::expires_at(const Alert& alert) const {
  if (!alert.deadline) return std::nullopt;
  if (alert.source == Source::reported) return *alert.deadline;  // No sender will renew it.
  // A deadline that was set since the start comes from a sender that has found us again.
  const bool found_us = alert.seen_at >= started_ && alert.source == Source::expected;
  return std::max({*alert.deadline, resumed_until_, found_us ? Time{} : started_ + start_grace});
}

void Alerts::stalled(Duration length, Time now) {
  resumed_until_ = std::max(resumed_until_, now + std::min(length, start_grace));
}

void Alerts::schedule(Entry& alert, Time now) {
  const Policy& policy = rules_.policy(alert.key);
  const auto consider = [&](std::optional<Time> due) {
    if (due && *due > now) plan(alert, *due);
  };
  if (const auto expiry = expires_at(alert)) plan(alert, *expiry);
  if (!alert.state.open()) return;
  if (const auto due = escalates_at(alert.state, policy); due && alert.state.seen == Verdict::failing) {
    // Steps that fell due together go one after the other. A check must first confirm that it still fails.
    const bool confirmed = alert.source != Source::polled || *due <= alert.seen_at;
    confirmed && !alert.state.withheld ? plan(alert, *due) : consider(due);
  }
  consider(resumes_at(alert));
  if (alert.source != Source::polled) {
    consider(fires_at(alert.state, policy));
    consider(recovers_at(alert.state, policy));
  }
  if (alert.state.withheld || alert.stop.holds_service()) {
    if (const auto quiet = quiet_time(alert, now)) consider(quiet->until);
  }
}

// Too early a review does no harm, so a deadline that moves away costs nothing.
void Alerts::plan(Entry& alert, Time due) {
  if (alert.due && *alert.due <= due) return;
  if (alert.due) agenda_.erase(agenda_.iterator_to(alert));
  alert.due = due;
  agenda_.insert(alert);
}

void Alerts::schedule_all(Time now) {
  for (const auto& alert : alerts_) {
    if (alert->state.open() || alert->deadline) plan(*alert, now);
  }
}

void Alerts::tick(Time now) {
  review_silenced(now);
  while (!agenda_.empty() && agenda_.begin()->due <= now) {
    Entry& alert = *agenda_.begin();
    agenda_.erase(agenda_.begin());
    alert.due.reset();
    review(alert, now);
  }
}

std::optional<Time> Alerts::next_tick() const {
  const auto next = agenda_.empty() ? std::nullopt : std::optional(*agenda_.begin()->due);
  return silence_news_ ? std::min(silence_news_->due, next.value_or(Time::max())) : next;
}

void Alerts::shift(Duration step, Time now) {
  started_ += step;
  resumed_until_ += step;
  for (const auto& alert : alerts_) {
    for (MaybeTime* stamp : alert->state.stamps()) stamp->shift(step);
    alert->deadline.shift(step);
    for (Time* stamp : {&alert->since, &alert->seen_at, &alert->stop.at}) *stamp += step;
    touch(*alert);
  }
  silences_.shift(step);
  for (const auto& [id, silence] : silences()) changes_.silences.push_back(silence);
  if (silence_news_) silence_news_->due += step;
  for (auto& [check, looked] : looked_) looked = {looked.began + step, looked.cleared + step};
  schedule_all(now);
}

void Alerts::forget_old(Time now) {
  const Duration memory = std::min<Duration>(rules_.retention, 7 * 24h);
  std::set<Entry*> gone;
  for (const auto& alert : alerts_) {
    const bool may_flap = alert->state.recovered_at > now - rules_.policy(alert->key).flap_window;
    const bool whole_check = alert->source == Source::polled && alert->instance().empty();
    const Duration kept = alert->source == Source::posted ? std::min<Duration>(memory, 15min) : memory;
    if (!alert->state.open() && !alert->deadline && !may_flap && !whole_check &&
        alert->seen_at < now - kept) {
      gone.insert(alert.get());
    }
  }
  erase(gone);
  forget_silences(now - memory);
}

void Alerts::touch(Entry& alert) {
  if (!std::exchange(alert.changed, true)) changed_.push_back(&alert);
}

void Alerts::erase(const std::set<Entry*>& gone) {
  if (gone.empty()) return;
  const auto is_gone = [&](Entry* alert) { return gone.contains(alert); };
  std::erase_if(changed_, is_gone);
  std::erase_if(minor_, is_gone);
  for (Entry* alert : gone) {
    if (alert->due) agenda_.erase(agenda_.iterator_to(*alert));
    changes_.forgotten_alerts.push_back(alert->row);
    alerts_.erase(alerts_.find(alert->key));
  }
}

bool Alerts::has_changes() const {
  return !changed_.empty() || !changes_.forgotten_alerts.empty() || !changes_.silences.empty() ||
         !changes_.forgotten_silences.empty();
}

Alerts::Changes Alerts::take_changes(std::size_t minor) {
  for (; minor > 0 && !minor_.empty(); --minor, minor_.pop_front()) {
    minor_.front()->minor = false;
    touch(*minor_.front());
  }
  changes_.alerts.reserve(changed_.size());
  for (Entry* alert : std::exchange(changed_, {})) {
    alert->changed = false;
    changes_.alerts.push_back(*alert);
  }
  return std::exchange(changes_, {});
}

}  // namespace barkonce
