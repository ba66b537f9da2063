// What keeps an alert from paging: silences, maintenance, its parents, an acknowledgement.
#include <fmt/format.h>

#include "barkonce/engine/alerts.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

// Going through the open alerts waits 1 ms for this many of them, so that a burst of silences shares one
// pass.
constexpr std::size_t alerts_per_wait = 50;

}  // namespace

// It holds from now on. Only the history's note, and the release of what it no longer holds, may wait.
void Alerts::set_silence(Silence silence, Time now) {
  silence.updated = now;
  const Silence* old = silences_.find(silence.id);
  const bool switched = silence.active(now) != (old != nullptr && old->active(now));
  changes_.silences.push_back(silence);
  silences_.set(silence);
  if (open_.empty()) return;

  // A process that runs no checks is gone in a moment, so it cannot wait.
  const Duration wait(checks_run_ ? open_.size() / alerts_per_wait : 0);
  if (!silence_news_) silence_news_ = SilenceNews{.due = now + wait};
  silence_news_->silences.set(silence);
  if (switched && silence_news_->switched.erase(silence.id) == 0) silence_news_->switched.insert(silence.id);
  review_silenced(now);
}

void Alerts::end_silence(Silence silence, Time now) {
  if (silence.ends <= now) return;
  silence.starts = std::min(silence.starts, now);
  silence.ends = now;
  set_silence(std::move(silence), now);
}

void Alerts::forget_silences(Time ended_by) {
  std::ranges::move(silences_.forget_ended(ended_by), std::back_inserter(changes_.forgotten_silences));
}

void Alerts::review_silenced(Time now) {
  if (!silence_news_ || now < silence_news_->due) return;
  for (Entry& alert : open_) {
    const Silence* silence = silence_news_->silences.longest(alert.key, alert.labels(), std::nullopt);
    if (silence == nullptr) continue;
    if (alert.state.on && silence_news_->switched.contains(silence->id)) {
      record(alert, EventType::action, now).event.note =
          silence->active(silence->updated)
              ? fmt::format("Silenced for {} by {}.", spoken(silence->ends - silence->updated), silence->who)
              : fmt::format("The silence {} was lifted.", silence->id);
    }
    plan(alert, now);
  }
  silence_news_.reset();
}

std::optional<Holding> Alerts::holding(const Alert& alert, Time now) const {
  if (auto quiet = quiet_time(alert, now)) return quiet;
  if (const Alert* parent = open_parent(alert, true)) return Holding{Hold::dependency, parent->key};
  return alert.state.acked ? std::optional(Holding{Hold::ack}) : std::nullopt;
}

std::optional<Holding> Alerts::quiet_time(const Alert& alert, Time now) const {
  std::optional<Holding> longest;
  const auto consider = [&](Hold hold, const std::string& by, Time until) {
    if (!longest || longest->until < until) longest = {hold, by, until};
  };
  const Labels labels = silences().empty() ? Labels{} : alert.labels();
  if (const Silence* silence = silences_.longest(alert.key, labels, now))
    consider(Hold::silence, silence->id, silence->ends);
  for (const Maintenance& window : rules_.maintenance) {
    if (!window.covers(alert)) continue;
    if (const auto span = window.next(now); span.starts <= now)
      consider(Hold::maintenance, window.name, span.ends);
  }
  return longest;
}

// A parent is an alert's key, a glob on the keys of one check, or a check's name for all its alerts.
// `{instance}` in it stands for the child's own.
const Alert* Alerts::open_parent(const Alert& alert, bool on) const {
  for (const auto& name : rules_.policy(alert.key).depends_on) {
    const auto glob = replace_all(name, "{instance}", glob_for(alert.instance()));
    for (const Alert* parent : open_entries(check_of(name))) {
      const bool named = name == parent->check() || glob_match(glob, parent->key);
      if (named && (on ? parent->state.on : parent->state.seen == Verdict::failing)) return parent;
    }
  }
  return nullptr;
}

// A child may be seen failing just before its parent is, or be judged on a look that it took just before
// its parent healed. Either way one more look settles it.
bool Alerts::awaits_parent(const Alert& alert, Time now) {
  if (!checks_run_) return false;
  bool waits = open_parent(alert, false) != nullptr;
  const auto ask = [&](std::string_view check) {
    effects_.checks_to_run.emplace(check);
    waits = true;
  };
  for (const auto& name : rules_.policy(alert.key).depends_on) {
    const std::string parent(check_of(name));
    const Looked looked = looked_[parent];
    if (rules_.policy(parent).polled && looked.began < std::min(alert.state.failing_since.value_or(now), now))
      ask(parent);
    if (alert.source == Source::polled && looked_[checker_of(alert)].began < looked.cleared)
      ask(checker_of(alert));
  }
  return waits;
}

void Alerts::review_dependants(std::string_view check, Time now) {
  const auto review_if_kept = [&](Entry& child) {
    if (child.waiting || child.state.withheld == Hold::dependency) plan(child, now);
  };
  for (auto [each, end] = dependants_.equal_range(check); each != end; ++each) {
    for (Entry* child : open_entries(each->second)) review_if_kept(*child);
  }
  // Pushed alerts without a section of their own have the defaults' parents.
  for (const auto& name : rules_.pushed.depends_on) {
    if (check_of(name) != check) continue;
    for (Entry& child : open_) review_if_kept(child);
  }
}

std::string Alerts::checker_of(const Alert& alert) {
  return alert.key.starts_with(own::blind_check) ? alert.key.substr(own::blind_check.size())
                                                 : std::string(alert.check());
}

}  // namespace barkonce
