#pragma once

#include "barkonce/model/json.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/runtime/orders.hpp"

// One order while it is carried out, and the orders that have a file of their own.
namespace barkonce::orders {

struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Call {
  Runtime& runtime;
  const Json& order;
  Replier done;  // Replies once the changes are stored.
  Time now = runtime.now();
  Alerts& alerts = runtime.core().alerts();

  std::string text(const char* key) const { return text_of(member(order, key)); }
  std::string who() const { return quotable(text("who"), 100); }
  std::string glob() const { return order.contains("key") ? glob_for(text("key")) : text("glob"); }
};

void report(const Call& call);
void settle_dead(const Call& call, bool retry);

}  // namespace barkonce::orders
