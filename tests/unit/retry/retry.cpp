#include <catch2/catch.hpp>

#include "barkonce/retry/backoff.hpp"
#include "barkonce/retry/breaker.hpp"
#include "barkonce/retry/outcome.hpp"

using namespace barkonce;

TEST_CASE("statuses fall in three classes") {
  for (const int status : {0, 408, 429, 500, 503}) CHECK(classify_status(status) == Result::transient);
  for (const int status : {401, 402}) CHECK(classify_status(status) == Result::account);
  for (const int status : {301, 400, 403, 404, 422}) CHECK(classify_status(status) == Result::request);
  CHECK(classify_status(204) == Result::delivered);
}

TEST_CASE("waits double, and jitter adds up to half") {
  CHECK(backoff({}, 1, 0) == 1s);
  CHECK(backoff({}, 3, 0) == 4s);
  CHECK(backoff({}, 3, 1) == 6s);
  CHECK(backoff({}, 1000, 0) == 30s);
}

TEST_CASE("a breaker opens after four failures, and each failed probe doubles its wait") {
  Breaker breaker;
  Time now;
  for (int i = 0; i < 4; ++i) {
    CHECK(breaker.state(now) == BreakerState::closed);
    breaker.fail({}, now);
  }
  for (const Duration wait : {30s, 60s, 120s, 240s, 300s, 300s}) {
    CHECK(breaker.state(now + wait - 1ms) == BreakerState::open);
    CHECK(breaker.state(now += wait) == BreakerState::half_open);
    breaker.fail({}, now);
  }
}
