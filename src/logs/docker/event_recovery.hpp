#pragma once

#include <span>

#include "lifecycle.hpp"

namespace barkonce::logs {

// An interval whose events Docker may have discarded.
struct LostEvents {
  Nanos from = 0;
  Nanos until = 0;
  std::span<const DockerEvent> kept;  // The events after the interval.
  Nanos requested_at = 0;             // When those events were requested.
  bool ended = false;                 // The response has ended, so all of those events have arrived.
  bool overflowed = false;            // Docker's buffer was full. Otherwise it restarted, or nothing is lost.
  bool all_recorded = false;          // Every container that existed at `from` has a record.
};

// Reconstructs those events from the current state of the containers. Returns what could not be
// reconstructed.
std::optional<std::string> recover_events(const LostEvents& lost, const std::vector<Container>& containers,
                                          ContainerLifecycle& lifecycle,
                                          ContainerLifecycle::Records& records);

}  // namespace barkonce::logs
