#pragma once

#include <array>
#include <cstdint>

#include "barkonce/model/exchange.hpp"
#include "barkonce/model/names.hpp"

namespace barkonce {

enum class Result : std::uint8_t {
  delivered,
  transient,  // It can heal: try again.
  account,    // Nothing sent with this credential will work.
  request,    // The same request would get the same answer.
};
constexpr auto spellings(Result) { return std::array{"delivered", "transient", "account", "request"}; }

struct Outcome {
  Result result = Result::delivered;
  int status = 0;
  std::string error;                    // The service's own words.
  std::optional<Duration> retry_after;  // No request before then; may accompany a success too.
  bool maybe_sent = false;              // It failed, yet the service may have acted on it.
};

Result classify_status(int http_status);

// The meaning of a reply from a service that has no rules of its own.
Outcome classify_reply(const Reply& reply);

}  // namespace barkonce
