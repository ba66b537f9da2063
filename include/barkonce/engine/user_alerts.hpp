#pragma once

#include "barkonce/engine/engine.hpp"

// The alerts of other local users. Such a user can change no alert but their own, and can raise only a few.
namespace barkonce {

constexpr std::string_view user_label = "local_user";
constexpr std::size_t most_alerts_per_user = 10;  // That have failed within an hour.

std::string user_of(const Alert& alert);  // Empty if it is not another user's.

// What becomes of a user's report. Unset if it changes nothing. Throws std::runtime_error if it has no key.
//
// Its key is the job's name if nothing else has that name, and else `USER:NAME`. Failures past the user's
// limit share the alert `USER:(others)`.
std::optional<Push> push_for_user(const Engine& engine, const std::string& user, const std::string& name,
                                  Observation observation, Time now);

}  // namespace barkonce
