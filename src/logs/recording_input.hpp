#pragma once

#include "barkonce/logs/recording.hpp"

namespace barkonce::logs {

// One log of a recording.
class RecordingInput {
 public:
  virtual ~RecordingInput() = default;

  virtual std::optional<Block> next() = 0;  // The block is valid until the next call.
  virtual std::uint64_t bytes_read() const = 0;

  std::uint64_t size = 0;
  std::optional<std::string> warning;
};

// Each input reads `buffer_size` bytes at a time. All journal files become one input. Throws on failure.
std::vector<std::unique_ptr<RecordingInput>> open_inputs(const std::vector<std::string>& paths, Time now,
                                                         std::size_t buffer_size);

}  // namespace barkonce::logs
