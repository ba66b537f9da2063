#pragma once

#include "barkonce/checks/check.hpp"

namespace barkonce {

// What a failed exchange with `target` means. A failure on our own side says nothing of the target.
CheckResult no_reply(const Reply& reply, const std::string& target);

}  // namespace barkonce
