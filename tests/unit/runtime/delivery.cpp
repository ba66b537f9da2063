#include <catch2/catch.hpp>

#include "core.hpp"
#include "stand_in.hpp"

using namespace barkonce;
using Lines = std::vector<std::string>;

namespace {

// A core whose channels answer at once, with the status that the test sets.
struct Post {
  explicit Post(std::vector<Destination> destinations, const Lines& notify = {"a"},
                std::size_t unshelved = Outbox::usually_unshelved)
      : rules{.pushed = {.recover_after = 0s, .notify_recovery = true, .notify = notify},
              .own = {.recover_after = 0s, .notify = notify}},
        core(rules, std::move(destinations), {}, {.jitter = [] { return 0.0; }, .unshelved = unshelved},
             now) {}

  void report(const std::string& key, Verdict verdict = Verdict::failing) {
    core.alerts().push({key, Source::reported, {.verdict = verdict}}, now);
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
        core.outbox().settle(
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
  Post post({stand_in("a")});
  post.status["a"] = 500;
  post.report("x");
  CHECK(post.pass(10min) == Lines{"0 a firing x", "1 a firing x", "3 a firing x", "7 a firing x",
                                  "37 a firing x", "97 a firing x", "217 a firing x", "457 a firing x"});
  post.status["a"] = 200;
  CHECK(post.pass(1h) == Lines{"757 a firing x"});
}

TEST_CASE("Retry-After pauses the whole channel") {
  Post post({stand_in("a")});
  post.status["a"] = 429;
  post.retry_after = 3s;
  post.report("x");
  post.report("y");
  CHECK(post.pass(2s) == Lines{"0 a firing x"});
  post.status["a"] = 200;
  CHECK(post.pass(1min) == Lines{"3 a firing y", "3 a firing x"});
}

TEST_CASE("a fallback takes over after the tries, and at once behind an open breaker") {
  Post post({stand_in("a", {.fallback = "b"}), stand_in("b")});
  post.status["a"] = 503;
  post.report("x");
  CHECK(post.pass(10s, true) == Lines{"0 a firing x", "1 a firing x", "3 a firing x", "7 a firing x",
                                      "7 b firing x", "7 b firing barkonce/channel:a"});
  post.report("y");
  CHECK(post.pass(1s) == Lines{"10 b firing y"});
  post.status["a"] = 200;
  post.pass(1min);
  post.report("x", Verdict::ok);
  CHECK(post.pass(1s) == Lines{"71 b recovered x"});
}

TEST_CASE("with every channel down, whichever returns first gets the alert") {
  Post post({stand_in("a", {.fallback = "b"}), stand_in("b")});
  post.status = {{"a", 503}, {"b", 503}};
  post.report("x");
  post.pass(1h);
  const std::string returning = GENERATE("a", "b");
  post.status[returning] = 200;
  const auto requests = post.pass(1h);
  CHECK_THAT(requests.back(), Catch::EndsWith(returning + " firing x"));
  CHECK(requests.size() <= 2);
}

TEST_CASE("a dead credential halts its channels for an hour") {
  Post post({stand_in("a", {.fallback = "twin"}, {}, "token"),
             stand_in("twin", {.fallback = "c"}, {}, "token"), stand_in("c")});
  post.status["a"] = 401;
  post.report("x");
  CHECK(post.pass(59min) == Lines{"0 a firing x", "0 c firing x"});
  post.report("y");
  CHECK(post.pass(1min) == Lines{"3540 c firing y"});
  post.status["a"] = 200;
  post.report("z");
  CHECK(post.pass(1s) == Lines{"3600 a firing z"});
}

TEST_CASE("an event reaches a channel once, however many routes lead there") {
  Post post({stand_in("a", {.fallback = "c"}), stand_in("b", {.fallback = "c"}), stand_in("c")},
            {"a", "b", "c"});
  post.status = {{"a", 400}, {"b", 404}};
  post.report("x");
  CHECK(post.pass(1h) == Lines{"0 a firing x", "0 b firing x", "0 c firing x"});
}

TEST_CASE("after an outage an alert that came and went is told, and its reminders are not") {
  Post post({stand_in("a")});
  post.status["a"] = 503;
  for (int hour = 0; hour < 3; ++hour) {
    post.report("x");
    post.pass(1h);
  }
  post.report("x", Verdict::ok);
  post.status["a"] = 200;
  CHECK(post.pass(1h) == Lines{"10957 a firing x over", "10957 a recovered x"});
}

TEST_CASE("what gives up is counted in the next message") {
  Post post({stand_in("a", {.give_up_after = 1h})});
  post.status["a"] = 503;
  post.report("x");
  post.report("x", Verdict::ok);
  post.pass(2h);
  CHECK(post.core.outbox().waiting() == 0);
  post.status["a"] = 200;
  post.report("y");
  post.report("z");
  CHECK(post.pass(1s) == Lines{"7200 a firing y dead:1", "7200 a firing z"});
}

TEST_CASE("an alert that is still ON and reached no one goes when a channel works") {
  Post post({stand_in("a", {.give_up_after = 1h})});
  SECTION("after it gave up") {
    post.status["a"] = 503;
    post.report("x");
    post.pass(2h);
    post.status["a"] = 200;
    CHECK(post.pass(1h) == Lines{"7357 a firing x"});
  }
  SECTION("after it was refused, but not in a loop") {
    post.status["a"] = 400;
    post.report("x");
    CHECK(post.pass(2h) == Lines{"0 a firing x"});
    post.status["a"] = 200;
    post.report("y");
    CHECK(post.pass(1h) == Lines{"7200 a firing y dead:1", "7200 a firing x"});
  }
}

TEST_CASE("at_most_once does not resend what may have arrived") {
  Post post({stand_in("a", {.at_most_once = true})});
  post.status["a"] = 0;
  post.report("x");
  CHECK(post.pass(1h) == Lines{"0 a firing x"});
}

TEST_CASE("a chat gets the first alert at once, and what follows as one message") {
  Post post({stand_in("a", {}, {.folds = true})});
  post.report("x");
  CHECK(post.pass(1s) == Lines{"0 a firing x"});
  post.report("y");
  post.report("x", Verdict::ok);
  CHECK(post.pass(1min) == Lines{"10 a firing y recovered x"});
  post.report("z");
  CHECK(post.pass(1s) == Lines{"61 a firing z"});
}

TEST_CASE("events that wait for a channel which is then renamed are not lost") {
  Post post({stand_in("a")});
  post.status["a"] = 503;
  post.report("x");
  post.pass(1min);
  post.core.configure(post.rules, {stand_in("b")}, post.now);
  CHECK(post.pass(1min) == Lines{"60 b firing x"});
}

TEST_CASE("the shelf changes nothing but the order of different alerts") {
  const int story = GENERATE(range(0, 6));
  CAPTURE(story);
  const auto told = [&](std::size_t unshelved) {
    const auto channels = [](const std::string& second) {
      return std::vector{stand_in("a", {.fallback = "c", .give_up_after = 2h}), stand_in(second),
                         stand_in("c", {.min_severity = Severity::critical})};
    };
    Post post(channels("b"), {"a", "b"}, unshelved);
    post.status = {{"a", 503}, {"b", story == 0 ? 200 : 503}, {"c", story == 1 ? 200 : 503}};
    const auto report_all = [&](int every, Verdict verdict) {
      for (int i = 0; i < 300; i += every) {
        const Severity severity = i < 250 ? Severity::warning : Severity::critical;
        post.core.alerts().push(
            {"job/" + std::to_string(i), Source::reported, {.verdict = verdict, .severity = severity}},
            post.now);
      }
    };
    std::multiset<std::string> arrived;
    const auto pass = [&](Duration time) {
      for (const std::string& request : post.pass(time)) {
        const auto from = request.find(' ') + 1;
        if (post.status[request.substr(from, 1)] == 200)
          arrived.insert(request.substr(from, request.find(" dead:") - from));
      }
      arrived.insert(std::to_string(post.core.outbox().waiting()) + " wait");
    };

    report_all(1, Verdict::failing);
    pass(61min);
    report_all(3, Verdict::failing);
    report_all(7, Verdict::ok);
    if (story == 2) post.core.configure(post.rules, channels("d"), post.now);
    if (story == 3) post.core.shift(30h, post.now += 30h);
    pass(story == 4 ? 25h : 1min);
    post.status["a"] = 200;
    if (story != 4) post.status["b"] = 200;  // What has given up goes only to the first that works.
    pass(1h);
    return arrived;
  };
  const auto plain = told(1000);
  CHECK(plain.size() > 250);
  Lines differences;
  std::ranges::set_symmetric_difference(plain, told(2), std::back_inserter(differences));
  CAPTURE(differences);
  CHECK(differences.empty());
}

TEST_CASE("a digest takes what is on the shelf too") {
  Post post({stand_in("a", {}, {.folds = true})}, {"a"}, 2);
  for (int i = 0; i < 500; ++i) post.report("job/" + std::to_string(i));
  CHECK(post.pass(1h).size() == 1);
  CHECK(post.core.outbox().port("a")->counts.events == 500);
}

TEST_CASE("parcels that wait for a retry keep nothing on the shelf") {
  Post post({stand_in("a", {.retry = {.base = 20s}, .breaker = {.failures = 1000}})}, {"a"}, 2);
  post.status["a"] = 500;
  for (int i = 0; i < 5; ++i) post.report("bad/" + std::to_string(i));
  CHECK(post.pass(1s).size() == 5);
  post.status["a"] = 200;
  post.report("good");
  CHECK(post.pass(1s) == Lines{"1 a firing good"});
}
