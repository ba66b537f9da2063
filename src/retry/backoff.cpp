#include "barkonce/retry/backoff.hpp"

#include <algorithm>
#include <random>

namespace barkonce {

Duration doubled(Duration first, int times, Duration limit) {
  for (; times > 0 && first < limit; --times) first *= 2;
  return std::min(first, limit);
}

Duration backoff(const RetryPolicy& policy, int failures, double jitter) {
  const Duration wait = doubled(policy.base, failures - 1, policy.max);
  return wait + std::chrono::duration_cast<Duration>(wait * jitter / 2);
}

double random_jitter() {
  thread_local std::minstd_rand generator(std::random_device{}());
  return std::uniform_real_distribution{}(generator);
}

}  // namespace barkonce
