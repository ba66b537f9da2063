#pragma once

#include "barkonce/system/loop.hpp"

namespace barkonce::logs {

// How much work one poll may do. It is asked after each step, so every poll makes some progress.
struct Slice {
  static constexpr std::uint64_t most_bytes = 32 << 20;

  Duration deadline = steady_time() + 250ms;
  std::uint64_t bytes = 0;

  bool over() const { return bytes >= most_bytes || steady_time() >= deadline; }
};

}  // namespace barkonce::logs
