#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "barkonce/model/labels.hpp"
#include "barkonce/model/names.hpp"
#include "barkonce/model/time.hpp"

namespace barkonce {

enum class Verdict : std::uint8_t { ok, failing, unknown };
constexpr auto spellings(Verdict) { return std::array{"ok", "failing", "unknown"}; }

enum class Severity : std::uint8_t { info, warning, critical };
constexpr auto spellings(Severity) { return std::array{"info", "warning", "critical"}; }

enum class CauseClass : std::uint8_t { unknown, transient, resource, permanent };
constexpr auto spellings(CauseClass) { return std::array{"unknown", "transient", "resource", "permanent"}; }

struct Cause {
  CauseClass kind = CauseClass::unknown;
  std::string line;  // The log line that best explains the failure; may be empty.
  bool operator==(const Cause&) const = default;
};

// What a check observed, in words. Only the summary is required.
struct Finding {
  std::string summary;   // "openclaw-gateway.service restarted 3 times in 16s"
  std::string headline;  // "openclaw-gateway is crash-looping"; a message adds "on HOST".
  std::string detail;    // A message's second line, where it is not the summary.
  std::string command;   // A command that shows more.
  std::optional<Cause> cause;
  Labels labels;
  bool operator==(const Finding&) const = default;
};

// What the restart breaker must know of a supervised service.
struct ServiceRuns {
  std::optional<Time> last_crash;  // The latest unasked exit or restart.
  std::optional<Time> last_start;  // The latest start, asked for or not.
  std::string start_command;       // What a person would type to start it; may be empty.
};

struct Observation {
  std::string instance;  // Empty for a check with one subject.
  Verdict verdict = Verdict::ok;
  Finding finding;
  std::optional<Severity> severity;  // Unset: the check's own.
  std::optional<Time> at;            // Set for an observation of the past, such as a log line.
  std::optional<ServiceRuns> runs;
};

}  // namespace barkonce
