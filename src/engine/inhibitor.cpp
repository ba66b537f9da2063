#include "barkonce/engine/inhibitor.hpp"

#include "barkonce/model/text.hpp"

namespace barkonce {

void Inhibitor::configure() {
  children_.clear();
  for (const auto& [name, policy] : rules_.checks) {
    for (const auto& parent : policy.depends_on) children_.emplace(check_of(parent), name);
  }
}

const Alert* Inhibitor::find_parent(const Alert& child, bool (*wanted)(const AlertState&)) const {
  for (const auto& name : rules_.policy(child.key).depends_on) {
    const auto glob = replace_all(name, "{instance}", glob_for(child.instance()));
    for (const Alert* parent : alerts_.open_of(check_of(name))) {
      if ((name == parent->check() || glob_match(glob, parent->key)) && wanted(parent->state)) return parent;
    }
  }
  return nullptr;
}

const Alert* Inhibitor::firing_parent(const Alert& child) const {
  return find_parent(child, [](const AlertState& state) { return state.on; });
}

bool Inhibitor::has_failing_parent(const Alert& child) const {
  return find_parent(child, [](const AlertState& state) { return state.verdict == Verdict::failing; }) !=
         nullptr;
}

std::set<std::string> Inhibitor::checks_to_wait_for(const Alert& child, Time now) const {
  std::set<std::string> checks;
  const Time failing_since = std::min(child.state.failing_since.value_or(now), now);
  for (const auto& name : rules_.policy(child.key).depends_on) {
    const auto parent = check_of(name);
    const CheckTimes times = times_of(parent);
    if (rules_.policy(parent).polled && times.began < failing_since) checks.emplace(parent);
    if (child.source == Source::polled && times_of(child.evaluated_by()).began < times.recovered)
      checks.insert(child.evaluated_by());
  }
  return checks;
}

std::vector<const Alert*> Inhibitor::children_waiting_on(std::string_view check) const {
  std::vector<const Alert*> waiting;
  const auto consider = [&](const Alert& child) {
    if (child.awaits_parent || child.state.suppressed_by == SuppressionKind::dependency)
      waiting.push_back(&child);
  };
  for (auto [each, end] = children_.equal_range(check); each != end; ++each) {
    for (const Alert* child : alerts_.open_of(each->second)) consider(*child);
  }
  // Pushed alerts without a section of their own have the parents of [defaults].
  for (const auto& name : rules_.pushed.depends_on) {
    if (check_of(name) == check) std::ranges::for_each(alerts_.open(), consider);
  }
  return waiting;
}

void Inhibitor::alert_recovered(std::string_view check, Time now) {
  if (children_.contains(check) || !rules_.pushed.depends_on.empty())
    times_[std::string(check)].recovered = now;
}

void Inhibitor::shift(Duration step) {
  for (auto& [check, times] : times_) times = {times.began + step, times.recovered + step};
}

Inhibitor::CheckTimes Inhibitor::times_of(std::string_view check) const {
  const auto found = times_.find(check);
  return found == times_.end() ? CheckTimes{} : found->second;
}

}  // namespace barkonce
