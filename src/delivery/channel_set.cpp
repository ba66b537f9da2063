#include "barkonce/delivery/channel_set.hpp"

namespace barkonce {
namespace {

// A time further ahead than it could have been set dates from before the clock went back.
void limit_pauses(ChannelHealth& health, const ChannelPolicy& policy, Time now) {
  const auto limit = [&](std::optional<Time>& stamp, Duration ahead) {
    if (stamp) stamp = std::min(*stamp, now + ahead);
  };
  limit(health.breaker.open_until, policy.breaker.max_cooldown);
  limit(health.halted_until, account_halt);
  limit(health.not_before, account_halt);
}

// How often a delivery has used up its tries on a channel. After the first round, a round is one try.
int rounds_used(const Delivery& delivery, const ChannelState& channel) {
  return std::max(0, delivery.failures_on(channel.name()) - channel.policy().retry.attempts + 1);
}

}  // namespace

ChannelSet::ChannelSet(const std::map<std::string, ChannelHealth>& saved, bool one_shot)
    : one_shot_(one_shot) {
  for (const auto& [name, health] : saved) channels_[name].health = health;
}

std::vector<std::string> ChannelSet::configure(std::vector<Destination> destinations, Time now) {
  for (auto& [name, channel] : channels_) {
    channel.removed = std::ranges::count(destinations, name, &Destination::name) == 0;
    if (!channel.removed) continue;
    changes_[name].reset();
    conditions_.push_back({name});
  }
  std::erase_if(channels_,
                [](const auto& entry) { return entry.second.removed && !entry.second.sending_with; });

  std::vector<std::string> changed;
  for (Destination& destination : destinations) {
    ChannelState& channel = channels_[destination.name];
    channel.destination = std::move(destination);
    channel.traits = channel.destination.channel->traits();
    channel.folding.configure(channel.traits, channel.policy().digest);
    ChannelHealth& health = channel.health;
    limit_pauses(health, channel.policy(), now);
    if (!channel.destination.has_secrets || health.settings == channel.destination.settings) continue;
    // The new settings may fix the channel, so it gets a fresh start.
    if (!health.settings.empty()) changed.push_back(channel.name());
    if (health.credential != channel.destination.credential) health.halted_until.reset();
    health.breaker = {};
    health.settings = channel.destination.settings;
    health.credential = channel.destination.credential;
    changes_[channel.name()] = health;
  }
  return changed;
}

const ChannelState* ChannelSet::find(const std::string& name) const {
  const auto found = channels_.find(name);
  return found == channels_.end() || found->second.removed ? nullptr : &found->second;
}

std::vector<const ChannelState*> ChannelSet::all() const {
  std::vector<const ChannelState*> configured;
  for (const auto& [name, channel] : channels_) {
    if (!channel.removed) configured.push_back(&channel);
  }
  return configured;
}

FallbackChain ChannelSet::chain_for(const Delivery& delivery, const QueuedEvent& queued) const {
  FallbackChain chain;
  const auto offer = [&](const ChannelState* channel) {
    const bool wanted = delivery.no_fallback || queued.event->severity >= channel->policy().min_severity;
    if (wanted && !queued.refused_by(channel->name())) chain.push_back(channel->name());
  };
  const ChannelState* channel = find(delivery.route);
  // If the route's channel was renamed or removed, any other channel is better than none.
  if (channel == nullptr && !delivery.no_fallback) std::ranges::for_each(all(), offer);
  for (; channel != nullptr; channel = delivery.no_fallback ? nullptr : find(channel->policy().fallback))
    offer(channel);
  if (!delivery.attempts.empty())
    std::ranges::stable_sort(chain, {}, [&](const auto& name) { return rounds_used(delivery, *find(name)); });
  return chain;
}

const ChannelState* ChannelSet::target(const FallbackChain& chain, Time now) const {
  for (const auto& name : chain) {
    if (const ChannelState* channel = find(name); channel != nullptr && available(*channel, now))
      return channel;
  }
  return nullptr;
}

bool ChannelSet::available(const ChannelState& channel, Time now) const {
  // Deliveries wait for a channel whose secrets another process has.
  if (!channel.destination.has_secrets) return !channel.destination.disabled;
  const ChannelHealth& health = channel.health;
  const BreakerState breaker = health.breaker.state(now);
  const bool outlasts_this_process =
      one_shot_ && channel.failing_since &&
      (breaker != BreakerState::closed || now - *channel.failing_since > one_shot_patience);
  const bool probing = breaker == BreakerState::half_open && channel.sending_with;
  const bool long_pause = health.not_before > now + channel.policy().breaker.max_cooldown;
  const bool halted = health.halted_until > now;
  return !outlasts_this_process && !probing && !long_pause && !halted && breaker != BreakerState::open;
}

Duration ChannelSet::retry_delay(const Delivery& delivery, const QueuedEvent& queued,
                                 const ChannelState& failed, double jitter, Time now) const {
  const ChannelState* next = target(chain_for(delivery, queued), now);
  // With no channel available, or with the next behind a breaker, the breaker sets the pace.
  if (next == nullptr) return 0ms;
  if (next != &failed && (next->health.error.empty() || next->health.breaker.open_until)) return 0ms;
  const ChannelPolicy& policy = failed.policy();
  if (const int rounds = rounds_used(delivery, *next); rounds > 0)
    return doubled(policy.breaker.cooldown, rounds - 1, policy.breaker.max_cooldown);
  return next == &failed ? backoff(policy.retry, delivery.failures_on(failed.name()), jitter) : 0ms;
}

void ChannelSet::record_result(ChannelState& channel, const SendResult& result, bool edit, Time now) {
  const Outcome& outcome = result.outcome;
  channel.paced_until = now + channel.traits.pace;
  ++channel.counts.attempts[static_cast<std::size_t>(outcome.result)];
  if (result.checkpoint) channel.health.checkpoint = *result.checkpoint;
  if (outcome.retry_after) channel.health.not_before = now + *outcome.retry_after;
  if (outcome.result == Result::delivered) {
    record_success(channel, now);
  } else if (!edit || outcome.result != Result::request) {  // The message to edit may have been deleted.
    record_failure(channel, outcome, now);
  }
  channel.sending_with.reset();
}

void ChannelSet::end_send(ChannelState& channel, const Outcome& outcome, bool gave_up, Time now) {
  if (channel.removed) return void(channels_.erase(channels_.find(channel.name())));
  changes_[channel.name()] = channel.health;
  if (outcome.result == Result::delivered) return;
  if (gave_up || channel.health.breaker.open_until || channel.health.halted_until > now) {
    const auto kind = outcome.result == Result::transient ? CauseClass::transient : CauseClass::permanent;
    conditions_.push_back({channel.name(), Cause{kind, outcome.error}});
  }
}

void ChannelSet::record_success(ChannelState& channel, Time now) {
  ChannelHealth& health = channel.health;
  if (!health.error.empty()) conditions_.push_back({channel.name()});
  health.breaker = {};
  health.halted_until.reset();
  health.error.clear();
  health.delivered_at = now;
  channel.failing_since.reset();
}

void ChannelSet::record_failure(ChannelState& channel, const Outcome& outcome, Time now) {
  channel.health.error = outcome.error.empty() ? "failed" : outcome.error;
  if (outcome.result == Result::transient) {
    channel.health.breaker.fail(channel.policy().breaker, now);
    if (!channel.failing_since) channel.failing_since = now;
    return;
  }
  // The service answered, so it is not down.
  channel.health.breaker = {};
  channel.failing_since.reset();
  for (auto& [name, other] : channels_) {
    if (outcome.result != Result::account || other.health.credential != channel.sending_with) continue;
    other.health.halted_until = now + account_halt;
    other.health.error = channel.health.error;
    changes_[name] = other.health;
  }
}

void ChannelSet::record_passed_test(const std::string& name, const std::string& credential,
                                    const SendResult& result, Time now) {
  for (auto& [each, channel] : channels_) {
    if (channel.health.credential != credential) continue;
    channel.health.halted_until.reset();
    if (each == name && result.checkpoint) channel.health.checkpoint = *result.checkpoint;
    if (each == name) record_success(channel, now);
    changes_[each] = channel.health;
  }
}

void ChannelSet::shift(Duration step) {
  for (auto& [name, channel] : channels_) {
    ChannelHealth& health = channel.health;
    for (auto* stamp :
         {&health.breaker.open_until, &health.halted_until, &health.not_before, &channel.failing_since})
      shift_time(*stamp, step);
    channel.paced_until += step;
    channel.refresh_at += step;
    channel.folding.shift(step);
    changes_[name] = health;
  }
}

}  // namespace barkonce
