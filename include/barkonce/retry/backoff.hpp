#pragma once

#include "barkonce/model/time.hpp"

namespace barkonce {

struct RetryPolicy {
  int attempts = 4;
  Duration base = 1s;
  Duration max = 30s;
};

// `first`, doubled `times` times, but no more than `limit`.
Duration doubled(Duration first, int times, Duration limit);

// The wait after the nth failure. `jitter`, from 0 to 1, adds up to half again.
Duration backoff(const RetryPolicy& policy, int failures, double jitter);

double random_jitter();

}  // namespace barkonce
