#pragma once

#include "service_registry.hpp"

namespace barkonce::detect {

// Finds why a run ended. In rising order of priority, the sources are the service's lines in the shared log,
// its own output file, the kernel's OOM killer and the supervisor's note.
struct CauseFinder {
  const LoopSettings& settings;
  const Causes& causes;
  const ServiceRegistry& registry;
  LineHistory& history;

  // Sets the reason of `crash`. It is called for the exit and again for the restart that follows, because
  // output can reach the log late. It may read a file, through `settings.output`.
  void find_cause(Crash& crash, const Service& service, const SupervisorEvent& event) const;
};

}  // namespace barkonce::detect
