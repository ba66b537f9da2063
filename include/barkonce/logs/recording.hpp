#pragma once

#include "barkonce/logs/source.hpp"

namespace barkonce::logs {

// What was learnt of a recording as a whole.
struct RecordingSummary {
  std::uint64_t lines = 0;
  std::optional<Time> first;  // Unset if no line has a timestamp.
  std::optional<Time> last;
  bool since_boot = false;
  std::vector<std::string> warnings;
};

using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;  // Bytes; no total for a pipe.

// Reads logs from start to end, merged in the order of their times. A path is a text file, a packed one,
// a journal file, or `-` for standard input. Throws if one cannot be read.
RecordingSummary read_recording(const std::vector<std::string>& paths, Time now, const Sink& sink,
                                const Progress& progress);

}  // namespace barkonce::logs
