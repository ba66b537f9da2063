#include "barkonce/retry/outcome.hpp"

#include <fmt/format.h>

#include "barkonce/model/secrets.hpp"

namespace barkonce {

Result classify_status(int http_status) {
  if (http_status >= 200 && http_status < 300) return Result::delivered;
  if (http_status == 401 || http_status == 402) return Result::account;
  const bool heals = http_status < 200 || http_status == 408 || http_status == 429 || http_status >= 500;
  return heals ? Result::transient : Result::request;
}

Outcome classify_reply(const Reply& reply) {
  // A status settles it even if the body was then cut short.
  Outcome outcome{.result = classify_status(reply.status), .status = reply.status};
  if (outcome.result == Result::delivered) return outcome;
  outcome.error = sanitized(reply.body.empty() ? reply.error : reply.body, 300);
  if (outcome.error.empty()) outcome.error = fmt::format("HTTP {}", reply.status);
  if (outcome.result == Result::transient) outcome.retry_after = reply.retry_after;
  outcome.maybe_sent = reply.status < 200 && reply.maybe_sent;
  return outcome;
}

}  // namespace barkonce
