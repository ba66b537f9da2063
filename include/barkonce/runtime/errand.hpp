#pragma once

#include "barkonce/runtime/control.hpp"

namespace barkonce {

// Has the running owner carry out the order, or else becomes the owner, in `mode`, for as long as it takes.
// If the database is another user's, only a report can reach its owner.
nlohmann::ordered_json give_order(const Settings& settings, const nlohmann::ordered_json& order,
                                  Runtime::Mode mode);

}  // namespace barkonce
