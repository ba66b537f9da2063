#include "barkonce/engine/user_alerts.hpp"

#include <catch2/catch.hpp>

using namespace barkonce;

TEST_CASE("a user's share of alerts comes back an hour after the failures") {
  const Time start{1'800'000'000s};
  Engine engine({.pushed = {.recover_after = 0s}}, {}, start);
  const auto fail = [&](const std::string& user, const std::string& name, Duration after) {
    const auto push = push_for_user(engine, user, name, {.verdict = Verdict::failing}, start + after);
    return engine.push(push.value(), start + after).key;
  };
  for (std::size_t n = 0; n < most_alerts_per_user; ++n)
    CHECK(fail("alice", std::to_string(n), 0min) == std::to_string(n));
  CHECK(fail("alice", "more", 59min) == "alice:(others)");
  CHECK(fail("alice", "0", 59min) == "0");
  CHECK(fail("bob", "0", 59min) == "bob:0");
  CHECK(fail("alice", "more", 61min) == "more");
  CHECK_FALSE(push_for_user(engine, "alice", "never failed", {}, start + 61min));
}

TEST_CASE("after a stall of ours, senders have as long again before their alerts expire") {
  const Time start{1'800'000'000s};
  Engine engine({}, {}, start);
  engine.push({.key = "barkonce/host:a", .source = Source::expected, .deadline = start + 3min}, start);
  engine.stalled(4min, start + 4min);
  engine.tick(start + 7min);
  CHECK(engine.alerts().find("barkonce/host:a")->status() == "ok");
  engine.tick(start + 8min);
  CHECK(engine.alerts().find("barkonce/host:a")->status() == "firing");
}
