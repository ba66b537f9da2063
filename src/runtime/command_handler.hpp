#pragma once

#include "runtime.hpp"

namespace barkonce::control {

// Executes one command. It calls `respond` once, or throws an exception that says why the command is refused.
void handle(Runtime& runtime, const Remote& command, const Respond& respond);
void handle(Runtime& runtime, const Local& command, const Respond& respond);

}  // namespace barkonce::control
