#pragma once

#include <span>

#include "docker_runs.hpp"

namespace barkonce::logs {

// A stretch of time whose events Docker may have forgotten.
struct LostEvents {
  Nanos from = 0;
  Nanos until = 0;
  std::span<const DockerEvent> kept;  // What came after it.
  Nanos asked = 0;                    // When that was asked for.
  bool ended = false;                 // The reply has, so all of it has come.
  bool overflowed = false;            // Otherwise Docker has restarted, or nothing is lost.
  bool counted = false;               // Every container that was there at its beginning has a record.
};

// Makes up for those events from what the containers show now. Returns what could not be made up for.
std::optional<std::string> recount(const LostEvents& lost, const std::vector<Container>& containers,
                                   DockerRuns& runs, DockerRuns::Records& records);

}  // namespace barkonce::logs
