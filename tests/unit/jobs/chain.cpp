#include "../../../src/jobs/chain.hpp"

#include <catch2/catch.hpp>
#include <map>

using namespace barkonce;

namespace {

// A job whose value decides how it ends, with breakers that are kept in memory.
struct ChainFixture {
  Job job{.name = "job",
          .arguments = {"sh", "-c",
                        "case {} in"
                        " ok) echo answer;;"
                        " silent) ;;"
                        " busy) echo partial; echo 'HTTP 503 Service Unavailable' >&2; exit 7;;"
                        " unpaid) echo 'HTTP 402 Payment Required' >&2; exit 8;;"
                        " missing) echo 'HTTP 404 Not Found' >&2; exit 9;;"
                        " killed) kill -KILL $$;;"
                        " stuck) exec tail -f /dev/null;;"
                        " esac"},
          .retry = {.attempts = 2, .base = 0ms, .max = 0ms}};
  std::map<std::string, Breaker> breakers;

  ChainResult run(std::vector<std::string> values) {
    job.values = std::move(values);
    return run_chain(job, [&](const std::string& value, const auto& change) { change(breakers[value]); });
  }
};

}  // namespace

TEST_CASE_METHOD(ChainFixture, "a transient failure is retried, and then the next value is tried") {
  ChainResult result = run({"busy", "ok", "unpaid"});
  CHECK(result.status == 0);
  CHECK(result.output.view() == "answer\n");
  CHECK(breakers.at("busy").failures == 2);
  CHECK_FALSE(breakers.contains("unpaid"));
}

TEST_CASE_METHOD(ChainFixture, "a request failure falls back without a retry") {
  const ChainResult result = run({"missing", "busy"});
  CHECK(result.status == 7);
  CHECK(result.attempts.size() == 3);
  CHECK(result.observation->finding.summary == "job failed with busy: exit 7 (3 attempts)");
  CHECK(breakers.at("missing").failures == 0);
}

TEST_CASE_METHOD(ChainFixture, "an account failure ends the chain") {
  const ChainResult result = run({"unpaid", "ok"});
  CHECK(result.status == 8);
  CHECK(result.attempts.size() == 1);
}

TEST_CASE_METHOD(ChainFixture, "a value is skipped while its breaker is open") {
  job.breaker.failures = 2;
  CHECK(run({"busy"}).status == 7);
  const ChainResult skipped = run({"busy"});
  CHECK(skipped.status == 1);
  CHECK_THAT(skipped.observation->finding.summary, Catch::Contains("its breaker is open"));
  CHECK(run({"busy", "ok"}).status == 0);
  CHECK(breakers.at("busy").failures == 2);
}

TEST_CASE_METHOD(ChainFixture, "a success after the cooldown closes the breaker") {
  breakers["ok"] = {.failures = 9, .open_until = Time(1h)};
  CHECK(run({"ok"}).status == 0);
  CHECK(breakers.at("ok").failures == 0);
  CHECK_FALSE(breakers.at("ok").open_until);
}

TEST_CASE_METHOD(ChainFixture, "exit 0 without the expected output is a final failure") {
  job.expect = "^answer$";
  CHECK(run({"ok"}).status == 0);
  const ChainResult result = run({"silent", "ok"});
  CHECK(result.status == 1);
  CHECK(result.attempts.size() == 1);
}

TEST_CASE_METHOD(ChainFixture, "a timeout is retried only on request") {
  job.timeout = 1ms;
  job.retry_timeout = GENERATE(false, true);
  const ChainResult result = run({"stuck"});
  CHECK(result.status == 124);
  CHECK(result.attempts.size() == (job.retry_timeout ? 2U : 1U));
}

TEST_CASE_METHOD(ChainFixture, "a job with a key that is killed is cut off, and does not fall back") {
  job.key = "today";
  const ChainResult result = run({"killed", "ok"});
  CHECK(result.cut_off);
  CHECK(result.signal == 9);
  CHECK(result.attempts.size() == 1);
}
