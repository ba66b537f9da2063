#include "barkonce/delivery/channel_set.hpp"

#include <catch2/catch.hpp>

#include "../fake_channel.hpp"

using namespace barkonce;

namespace {

struct ThreeChannels {
  ThreeChannels() {
    channels.configure({fake_channel("a", {.fallback = "b"}, {}, "token"),
                        fake_channel("b", {.fallback = "c", .min_severity = Severity::critical}, {}, "token"),
                        fake_channel("c")},
                       now);
  }

  void fail(const std::string& name, Result result) {
    ChannelState& channel = channels.at(name);
    channel.sending_with = channel.health.credential;
    channels.record_result(channel, {.outcome = {.result = result}}, false, now);
  }
  std::string target() const { return channels.target({"a", "b", "c"}, now)->name(); }

  Time now{1h};
  ChannelSet channels{{}, false};
};

}  // namespace

TEST_CASE_METHOD(ThreeChannels,
                 "a chain follows the fallbacks, without the channels that cannot take the event") {
  QueuedEvent critical({});
  CHECK(channels.chain_for({.route = "a"}, critical) == FallbackChain{"a", "b", "c"});
  CHECK(channels.chain_for({.route = "a", .no_fallback = true}, critical) == FallbackChain{"a"});
  CHECK(channels.chain_for({.route = "a"}, QueuedEvent({.severity = Severity::warning})) ==
        FallbackChain{"a", "c"});
  CHECK(channels.chain_for({.route = "removed"}, critical) == FallbackChain{"a", "b", "c"});
  const std::vector<Attempt> used_up(4, {.channel = "a", .result = Result::transient});
  CHECK(channels.chain_for({.route = "a", .attempts = used_up}, critical) == FallbackChain{"b", "c", "a"});
  critical.refused = {"b"};
  CHECK(channels.chain_for({.route = "a"}, critical) == FallbackChain{"a", "c"});
}

TEST_CASE_METHOD(ThreeChannels,
                 "a breaker passes one channel by, and a refused credential all that share it") {
  for (int i = 0; i < 3; ++i) fail("a", Result::transient);
  CHECK(target() == "a");
  fail("a", Result::transient);
  CHECK(target() == "b");
  now += 30s;
  CHECK(target() == "a");
  fail("a", Result::account);
  CHECK(target() == "c");
  channels.record_passed_test("b", "token", {}, now);
  CHECK(target() == "a");
}
