#pragma once

#include <deque>
#include <functional>

#include "supervisor_parser.hpp"

namespace barkonce::detect {

constexpr Duration last_output_within = 45s;  // Output from longer before an exit does not explain it.

struct LogPosition {
  std::uint64_t offset = 0;
  Time at;
};

struct PastLine : Line {
  std::uint64_t offset;
  std::string_view source;
};

// The start or the end of a run of any service.
struct RunBoundary {
  std::uint64_t offset;
  const Supervisor* supervisor;
  std::size_t name;  // A hash of the service's name.
  bool end;
};

// One run of a service, from its start to its exit.
struct ServiceRun {
  const Supervisor* supervisor;
  std::string name;
  std::string id;
  // The identifier, the process id and the log are those of the supervisor's lines.
  std::string identifier;
  int pid = 0;
  std::string source;
  std::optional<LogPosition> start;
  std::optional<LogPosition> previous_end;
  LogPosition end;
  std::optional<int> status;
  std::function<bool(std::string_view)> is_service;  // Whether a known service has this name.
};

struct RunOutput {
  std::vector<std::string_view> lines;
  bool sure = false;          // The lines carry the service's name or id.
  std::string_view oom_line;  // The kernel's line about killing it for lack of memory.
  bool truncated = false;     // The search ended at a limit, among lines that could belong to the run.
};

// Picks a run's own lines out of a log that it shares with other programs. Both lists are in order of offset.
RunOutput attribute_output(const std::vector<PastLine>& lines, const std::deque<RunBoundary>& boundaries,
                           const ServiceRun& run);

}  // namespace barkonce::detect
