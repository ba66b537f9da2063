#pragma once

#include "barkonce/runtime/control.hpp"

namespace barkonce {

// Has the running owner carry out the order, or else becomes the owner, in `mode`, for as long as it takes.
nlohmann::ordered_json give_order(const Settings& settings, const nlohmann::ordered_json& order,
                                  Runtime::Mode mode);

}  // namespace barkonce
