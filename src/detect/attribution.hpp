#pragma once

#include "evidence.hpp"

namespace barkonce::detect {

// Picks a run's own lines out of a log that it shares with its neighbours.
Testimony attribute(const std::vector<Evidence::Heard>& lines, const std::deque<Evidence::Mark>& marks,
                    const Suspect& suspect);

}  // namespace barkonce::detect
