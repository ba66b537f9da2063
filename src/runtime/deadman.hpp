#pragma once

#include "runtime.hpp"

// The [deadman] URL is pinged only while all is well, so that something outside notices when it is not.
namespace barkonce {

void ping_deadman(Runtime& runtime, Task done);
Loop::Handle keep_pinging_deadman(Runtime& runtime);  // Until the handle is dropped.

}  // namespace barkonce
