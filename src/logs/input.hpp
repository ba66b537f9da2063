#pragma once

#include "barkonce/logs/recording.hpp"

namespace barkonce::logs {

// One log of a recording.
class Input {
 public:
  virtual ~Input() = default;

  virtual std::optional<Block> next() = 0;  // It holds until the next call.
  virtual std::uint64_t done() const = 0;

  std::uint64_t size = 0;
  std::optional<std::string> warning;
};

// `share` is how much of it may be in memory at once. All journal files are read as one.
std::vector<std::unique_ptr<Input>> open_inputs(const std::vector<std::string>& paths, Time now,
                                                std::size_t share);

}  // namespace barkonce::logs
