#pragma once

#include "barkonce/detect/causes.hpp"
#include "barkonce/jobs/spool.hpp"
#include "barkonce/model/observation.hpp"
#include "barkonce/retry/backoff.hpp"
#include "barkonce/retry/breaker.hpp"

namespace barkonce {

// Someone else's command, to be run under the rules of delivery.
struct Job {
  std::string name;
  std::vector<std::string> arguments;
  std::vector<std::string> values;  // Its fallback chain: each in turn replaces `{}`.
  std::string key;
  std::optional<std::string> expect;  // RE2.
  std::optional<Duration> timeout;    // Of each attempt.
  bool retry_timeout = false;         // A run that timed out may have done its work, so this takes a wish.
  RetryPolicy retry;
  BreakerPolicy breaker;
  Causes causes;
};

struct JobResult {
  int status = 0;
  int signal = 0;  // That ended its last attempt.
  Spool output;    // Of the attempt that succeeded.
  // What to tell the job's alert. Unset if there is nothing new: a key that was done, or Ctrl-C.
  std::optional<Observation> observation;
};

// Blocks until it is done. Without a key it also runs if the database cannot be used, or `database` is
// empty; with one it then throws StoreError.
JobResult run_job(const Job& job, const std::string& database);

}  // namespace barkonce
