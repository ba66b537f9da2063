#pragma once

#include "barkonce/detect/causes.hpp"
#include "barkonce/jobs/spool.hpp"
#include "barkonce/model/observation.hpp"
#include "barkonce/retry/backoff.hpp"
#include "barkonce/retry/breaker.hpp"

namespace barkonce {

// A user's command, to be run with retries, a circuit breaker and fallbacks.
struct Job {
  std::string name;
  std::vector<std::string> arguments;
  std::vector<std::string> values;  // The fallback chain: each value in turn replaces `{}`.
  std::string key;
  std::optional<std::string> expect;  // An RE2 pattern that the output must match.
  std::optional<Duration> timeout;    // It applies to each attempt.
  bool retry_timeout = false;         // It is off by default: a run that timed out may have done its work.
  RetryPolicy retry;
  BreakerPolicy breaker;
  Causes causes;
};

struct JobResult {
  int status = 0;
  int signal = 0;  // The signal that ended the last attempt.
  Spool output;    // The standard output of the attempt that succeeded.
  // The observation for the job's alert. It is unset if the key had already succeeded, or after Ctrl-C.
  std::optional<Observation> observation;
};

// Blocks until the job has finished. If `database` is empty or unusable, a job without a key still runs, and
// a job with a key throws StoreError.
JobResult run_job(const Job& job, const std::string& database);

}  // namespace barkonce
