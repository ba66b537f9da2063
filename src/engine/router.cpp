#include "barkonce/engine/router.hpp"

#include <algorithm>

namespace barkonce {
namespace {

// An escalation step goes to its own channels only. Later events go to those channels as well.
std::vector<std::string> configured_channels(const Alert& alert, const Policy& policy,
                                             std::optional<int> step) {
  if (step) return policy.escalate[*step].notify;
  auto channels = policy.notify;
  for (int taken = 0; taken < alert.state.escalation_steps && taken < std::ssize(policy.escalate); ++taken)
    std::ranges::copy(policy.escalate[taken].notify, std::back_inserter(channels));
  return channels;
}

}  // namespace

Route Router::route(const Alert& alert, const Decision& decision) const {
  const Policy& policy = rules_.policy(alert.key);
  if (decision.type == EventType::recovered) return {.notify_recovery = policy.notify_recovery};
  if (decision.suppressed_by) return {};
  Route route{.channels = configured_channels(alert, policy, decision.step)};
  // The alert that a channel is failing goes to every other channel.
  if (alert.key.starts_with(own::failed_channel) && !route.channels.empty()) {
    route = {.channels = rules_.channels, .no_fallback = true};
    std::erase(route.channels, alert.key.substr(own::failed_channel.size()));
  }
  return route;
}

}  // namespace barkonce
