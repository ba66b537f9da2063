#include "no_reply.hpp"

#include <fmt/format.h>

#include "threshold.hpp"

namespace barkonce {

CheckResult no_reply(const Reply& reply, const std::string& target) {
  if (reply.fault == Reply::Fault::ours) return {.blind = reply.error};
  const auto kind = reply.fault == Reply::Fault::certificate ? CauseClass::permanent : CauseClass::transient;
  return {.observations = {observed(Level::critical, {.summary = fmt::format("{}: {}", target, reply.error),
                                                      .cause = Cause{kind, reply.error}})}};
}

}  // namespace barkonce
