// What keeps an alert from paging: silences, maintenance, its parents, an acknowledgement.
#include "barkonce/engine/alerts.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {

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
  const Labels labels = silences_.empty() ? Labels{} : alert.labels();
  for (const auto& [id, silence] : silences_) {
    if (silence.active(now) && silence.covers(alert.key, labels)) consider(Hold::silence, id, silence.ends);
  }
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
