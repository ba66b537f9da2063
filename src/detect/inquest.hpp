#pragma once

#include "roster.hpp"

namespace barkonce::detect {

// Finds why a run ended: from its own output, the supervisor's remarks and the kernel's.
struct Inquest {
  const LoopSettings& settings;
  const Roster& roster;
  Evidence& evidence;

  // `notice` is the line that is being read: the exit, or the restart that follows it.
  void examine(Crash& crash, const Service& service, const Notice& notice) const;
};

}  // namespace barkonce::detect
