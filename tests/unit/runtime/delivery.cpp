#include <catch2/catch.hpp>

#include "../fake_channel.hpp"
#include "core.hpp"

using namespace barkonce;
using Lines = std::vector<std::string>;

namespace {

// A core whose channels answer at once, with the status that the test sets.
struct Harness {
  explicit Harness(std::vector<Destination> destinations, const Lines& notify = {"a"})
      : rules{.pushed = {.recover_after = 0s, .notify_recovery = true, .notify = notify},
              .own = {.recover_after = 0s, .notify = notify}},
        core(rules, std::move(destinations), {}, {.jitter = [] { return 0.0; }}, now) {}

  void report(const std::string& key, Verdict verdict = Verdict::failing) {
    core.engine().push({key, Source::reported, {.verdict = verdict}}, now);
  }

  // Lets time pass, and returns each request as "SECONDS CHANNEL TYPE KEY...".
  Lines pass(Duration time, bool own_too = false) {
    Lines requests;
    for (const Time end = now + time;;) {
      const auto messages = core.advance(now).messages;
      for (const OutgoingMessage& message : messages) {
        std::string line = std::to_string(now.time_since_epoch() / 1s) + " " + message.to.name;
        for (const auto& event : message.events)
          line += " " + std::string(name_of(event->type)) + " " + event->alert +
                  (event->ended && event->type == EventType::firing ? " over" : "");
        if (message.notification.new_dead_letters > 0)
          line += " dead:" + std::to_string(message.notification.new_dead_letters);
        if (own_too || line.find("barkonce/") == std::string::npos) requests.push_back(line);
        const int code = status.try_emplace(message.to.name, 200).first->second;
        core.outbox().dispatcher().sent(
            message.to.name,
            {.outcome = classify_reply({.status = code, .maybe_sent = true, .retry_after = retry_after})},
            now);
      }
      if (!messages.empty()) continue;
      if (now == end) return requests;
      now = std::min(end, core.next_advance(now).value_or(end));
    }
  }

  Time now;
  RuleSet rules;
  Core core;
  std::map<std::string, int> status;
  std::optional<Duration> retry_after;
};

}  // namespace

TEST_CASE("an outage gets four quick tries, then ever rarer probes, then the one alert") {
  Harness harness({fake_channel("a")});
  harness.status["a"] = 500;
  harness.report("x");
  CHECK(harness.pass(10min) == Lines{"0 a firing x", "1 a firing x", "3 a firing x", "7 a firing x",
                                     "37 a firing x", "97 a firing x", "217 a firing x", "457 a firing x"});
  harness.status["a"] = 200;
  CHECK(harness.pass(1h) == Lines{"757 a firing x"});
}

TEST_CASE("Retry-After pauses the whole channel") {
  Harness harness({fake_channel("a")});
  harness.status["a"] = 429;
  harness.retry_after = 3s;
  harness.report("x");
  harness.report("y");
  CHECK(harness.pass(2s) == Lines{"0 a firing x"});
  harness.status["a"] = 200;
  CHECK(harness.pass(1min) == Lines{"3 a firing y", "3 a firing x"});
}

TEST_CASE("a fallback takes over after the tries, and at once behind an open breaker") {
  Harness harness({fake_channel("a", {.fallback = "b"}), fake_channel("b")});
  harness.status["a"] = 503;
  harness.report("x");
  CHECK(harness.pass(10s, true) == Lines{"0 a firing x", "1 a firing x", "3 a firing x", "7 a firing x",
                                         "7 b firing x", "7 b firing barkonce/channel:a"});
  harness.report("y");
  CHECK(harness.pass(1s) == Lines{"10 b firing y"});
  harness.status["a"] = 200;
  harness.pass(1min);
  harness.report("x", Verdict::ok);
  CHECK(harness.pass(1s) == Lines{"71 b recovered x"});
}

TEST_CASE("with every channel down, whichever returns first gets the alert") {
  Harness harness({fake_channel("a", {.fallback = "b"}), fake_channel("b")});
  harness.status = {{"a", 503}, {"b", 503}};
  harness.report("x");
  harness.pass(1h);
  const std::string returning = GENERATE("a", "b");
  harness.status[returning] = 200;
  const auto requests = harness.pass(1h);
  CHECK_THAT(requests.back(), Catch::EndsWith(returning + " firing x"));
  CHECK(requests.size() <= 2);
}

TEST_CASE("a dead credential halts its channels for an hour") {
  Harness harness({fake_channel("a", {.fallback = "twin"}, {}, "token"),
                   fake_channel("twin", {.fallback = "c"}, {}, "token"), fake_channel("c")});
  harness.status["a"] = 401;
  harness.report("x");
  CHECK(harness.pass(59min) == Lines{"0 a firing x", "0 c firing x"});
  harness.report("y");
  CHECK(harness.pass(1min) == Lines{"3540 c firing y"});
  harness.status["a"] = 200;
  harness.report("z");
  CHECK(harness.pass(1s) == Lines{"3600 a firing z"});
}

TEST_CASE("an event reaches a channel once, however many routes lead there") {
  Harness harness(
      {fake_channel("a", {.fallback = "c"}), fake_channel("b", {.fallback = "c"}), fake_channel("c")},
      {"a", "b", "c"});
  harness.status = {{"a", 400}, {"b", 404}};
  harness.report("x");
  CHECK(harness.pass(1h) == Lines{"0 a firing x", "0 b firing x", "0 c firing x"});
}

TEST_CASE("after an outage an alert that came and went is told, and its reminders are not") {
  Harness harness({fake_channel("a")});
  harness.status["a"] = 503;
  for (int hour = 0; hour < 3; ++hour) {
    harness.report("x");
    harness.pass(1h);
  }
  harness.report("x", Verdict::ok);
  harness.status["a"] = 200;
  CHECK(harness.pass(1h) == Lines{"10957 a firing x over", "10957 a recovered x"});
}

TEST_CASE("what gives up is counted in the next message") {
  Harness harness({fake_channel("a", {.give_up_after = 1h})});
  harness.status["a"] = 503;
  harness.report("x");
  harness.report("x", Verdict::ok);
  harness.pass(2h);
  CHECK(harness.core.outbox().waiting() == 0);
  harness.status["a"] = 200;
  harness.report("y");
  harness.report("z");
  CHECK(harness.pass(1s) == Lines{"7200 a firing y dead:1", "7200 a firing z"});
}

TEST_CASE("an alert that is still ON and reached no one goes when a channel works") {
  Harness harness({fake_channel("a", {.give_up_after = 1h})});
  SECTION("after it gave up") {
    harness.status["a"] = 503;
    harness.report("x");
    harness.pass(2h);
    harness.status["a"] = 200;
    CHECK(harness.pass(1h) == Lines{"7357 a firing x"});
  }
  SECTION("after it was refused, but not in a loop") {
    harness.status["a"] = 400;
    harness.report("x");
    CHECK(harness.pass(2h) == Lines{"0 a firing x"});
    harness.status["a"] = 200;
    harness.report("y");
    CHECK(harness.pass(1h) == Lines{"7200 a firing y dead:1", "7200 a firing x"});
  }
}

TEST_CASE("at_most_once does not resend what may have arrived") {
  Harness harness({fake_channel("a", {.at_most_once = true})});
  harness.status["a"] = 0;
  harness.report("x");
  CHECK(harness.pass(1h) == Lines{"0 a firing x"});
}

TEST_CASE("a chat gets the first alert at once, and what follows as one message") {
  Harness harness({fake_channel("a", {}, {.folds = true})});
  harness.report("x");
  CHECK(harness.pass(1s) == Lines{"0 a firing x"});
  harness.report("y");
  harness.report("x", Verdict::ok);
  CHECK(harness.pass(1min) == Lines{"10 a firing y recovered x"});
  harness.report("z");
  CHECK(harness.pass(1s) == Lines{"61 a firing z"});
}

TEST_CASE("events that wait for a channel which is then renamed are not lost") {
  Harness harness({fake_channel("a")});
  harness.status["a"] = 503;
  harness.report("x");
  harness.pass(1min);
  harness.core.configure(harness.rules, {fake_channel("b")}, harness.now);
  CHECK(harness.pass(1min) == Lines{"60 b firing x"});
}

TEST_CASE("a digest takes all that waits") {
  Harness harness({fake_channel("a", {}, {.folds = true})}, {"a"});
  for (int i = 0; i < 500; ++i) harness.report("job/" + std::to_string(i));
  CHECK(harness.pass(1h).size() == 1);
  CHECK(harness.core.outbox().channels().find("a")->counts.events == 500);
}

TEST_CASE("deliveries that wait for a retry do not delay a new one") {
  Harness harness({fake_channel("a", {.retry = {.base = 20s}, .breaker = {.failures = 1000}})}, {"a"});
  harness.status["a"] = 500;
  for (int i = 0; i < 5; ++i) harness.report("bad/" + std::to_string(i));
  CHECK(harness.pass(1s).size() == 5);
  harness.status["a"] = 200;
  harness.report("good");
  CHECK(harness.pass(1s) == Lines{"1 a firing good"});
}
