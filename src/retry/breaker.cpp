#include "barkonce/retry/breaker.hpp"

#include "barkonce/retry/backoff.hpp"

namespace barkonce {

BreakerState Breaker::state(Time now) const {
  if (!open_until) return BreakerState::closed;
  return now < *open_until ? BreakerState::open : BreakerState::half_open;
}

void Breaker::fail(const BreakerPolicy& policy, Time now) {
  if (state(now) == BreakerState::open) return;  // A call that began before it opened is no probe.
  if (++failures < policy.failures) return;
  open_until = now + doubled(policy.cooldown, failures - policy.failures, policy.max_cooldown);
}

}  // namespace barkonce
