#pragma once

#include "barkonce/logs/source.hpp"

namespace barkonce::logs {

// A recording is a set of finished logs, as `barkonce replay` reads them.
struct RecordingSummary {
  std::uint64_t lines = 0;
  std::optional<Time> first;  // Unset if no line has a timestamp.
  std::optional<Time> last;
  bool since_boot = false;
  std::vector<std::string> warnings;
};

// In bytes. A pipe's total is 0.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

// Reads logs from start to end, merged in order of time. Each path is a text file, a compressed file, a
// journal file, or `-` for standard input. Throws if one cannot be read.
RecordingSummary read_recording(const std::vector<std::string>& paths, Time now, const Sink& sink,
                                const Progress& progress);

}  // namespace barkonce::logs
