#pragma once

#include "barkonce/jobs/job.hpp"
#include "barkonce/store/ledger.hpp"

namespace barkonce {

struct ChainResult : JobResult {
  std::vector<Attempt> attempts;
  bool cut_off = false;  // A job with a key was interrupted, so it may have done part of its work.
};

// Applies `change` to the breaker of one value, which all processes share. It may do nothing if the store
// fails.
using BreakerUpdate =
    std::function<void(const std::string& value, const std::function<void(Breaker&)>& change)>;

// Tries the job's values in order. A transient failure is retried, and then falls back to the next value. A
// request failure falls back at once. A success or any other failure ends the chain.
ChainResult run_chain(const Job& job, const BreakerUpdate& update_breaker);

void print_notice(std::string_view text);  // Prints one line on standard error.

}  // namespace barkonce
