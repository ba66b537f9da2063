#pragma once

#include "barkonce/runtime/commands.hpp"
#include "barkonce/runtime/settings.hpp"

namespace barkonce {

// Loads the state, executes one command, sends what it can and stores all. The caller holds `Lock::owner`.
control::Response run_one_shot(const Settings& settings, const control::Remote& command);

}  // namespace barkonce
