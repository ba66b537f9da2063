#pragma once

#include "runtime.hpp"

namespace barkonce {

// Turns what `report` or `wrap` sent into a heartbeat's ping or a pushed alert. Throws if it is refused.
void apply_report(Runtime& runtime, const control::Report& report, const control::Respond& done);

}  // namespace barkonce
