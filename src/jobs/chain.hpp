#pragma once

#include "barkonce/jobs/job.hpp"
#include "barkonce/store/ledger.hpp"

namespace barkonce {

struct ChainResult : JobResult {
  std::vector<Attempt> attempts;
  bool cut_off = false;  // Nobody knows how much of its work it did.
};

// Changes one value's shared breaker. It does nothing where the store cannot be used.
using BreakerUpdate =
    std::function<void(const std::string& value, const std::function<void(Breaker&)>& change)>;

// Tries each of a job's values in turn, each as often as its failures deserve.
ChainResult run_chain(const Job& job, const BreakerUpdate& update_breaker);

void say(std::string_view text);  // One line on standard error.

}  // namespace barkonce
