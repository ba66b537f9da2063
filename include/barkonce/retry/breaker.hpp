#pragma once

#include <array>
#include <cstdint>

#include "barkonce/model/names.hpp"
#include "barkonce/model/time.hpp"

namespace barkonce {

struct BreakerPolicy {
  int failures = 4;
  Duration cooldown = 30s;
  Duration max_cooldown = 5min;
};

enum class BreakerState : std::uint8_t { closed, open, half_open };
constexpr auto spellings(BreakerState) { return std::array{"closed", "open", "half-open"}; }

// How long an account failure stops all use of a credential.
constexpr Duration account_halt = 1h;

// Stops calls to what keeps failing. A success resets it to `{}`.
struct Breaker {
  int failures = 0;  // Transient ones, in a row.
  std::optional<Time> open_until;

  BreakerState state(Time now) const;
  void fail(const BreakerPolicy& policy, Time now);
};

}  // namespace barkonce
