#include <fmt/format.h>

#include <catch2/catch.hpp>

#include "barkonce/detect/detector.hpp"
#include "barkonce/model/json.hpp"

using namespace barkonce;

namespace {

const Time origin = *parse_time("2027-01-02T12:00:00Z");

// Feeds a crash-loop detector. All times count from `origin`.
struct Timeline {
  explicit Timeline(const LoopSettings& settings = {}) : detector(detect_loops(settings)) {}

  void log(Duration at, std::string_view message, std::string_view source = "syslog") {
    const auto line = fmt::format("{} {}\n", rfc3339(origin + at), message);
    TimestampReader timestamps(origin + at, true);
    detector->read({line, {}, source, timestamps, backlog});
  }
  void systemd(Duration at, const std::string& message, std::string_view source = "syslog") {
    log(at, "box systemd[1]: " + message, source);
  }
  void exit(Duration at, int status = 1, std::string_view source = "syslog") {
    systemd(at, fmt::format("bot.service: Main process exited, code=exited, status={}/X", status), source);
  }
  void crash(Duration at, std::string_view source = "syslog") {
    exit(at, 1, source);
    systemd(at, "bot.service: Scheduled restart job, restart counter is at 1.", source);
  }

  std::vector<Observation> conclude(Duration at) const {
    detector->conclude(origin + at, std::vector<std::string>{});
    return detector->take();
  }
  bool failing(Duration at) const {
    const auto observations = conclude(at);
    return !observations.empty() && observations.back().verdict == Verdict::failing;
  }
  std::int64_t restarts() const { return detector->tallies().at(0).count; }

  std::unique_ptr<Detector> detector;
  bool backlog = false;
};

}  // namespace

TEST_CASE("three restarts in the window begin a loop, and a window without a crash ends it") {
  Timeline timeline;
  timeline.crash(0min);
  timeline.crash(1min);
  CHECK_FALSE(timeline.failing(1min));
  timeline.crash(2min);
  CHECK(timeline.failing(2min));
  timeline.crash(5min);
  CHECK(timeline.failing(15min));

  const auto observations = timeline.conclude(16min);
  REQUIRE(observations.size() == 3);
  CHECK(observations[0].finding.summary == "bot.service restarted 4 times in 5m");
  CHECK(observations[1].verdict == Verdict::ok);
  CHECK(observations[1].at == origin + 15min);
  timeline.crash(17min);
  CHECK_FALSE(timeline.failing(17min));
}

TEST_CASE("a slow loop needs ten restarts, and three of its usual gaps to recover") {
  Timeline timeline;
  for (int number = 0; number < 9; ++number) timeline.crash(number * 20min);
  CHECK_FALSE(timeline.failing(160min));
  timeline.crash(180min);
  CHECK(timeline.failing(180min));
  CHECK(timeline.detector->next_change() == origin + 240min);
}

TEST_CASE("a start is a restart only soon after an exit that nobody requested") {
  const auto restarts = [](bool requested, Duration delay) {
    Timeline timeline;
    if (requested) timeline.log(0s, "INFO waiting for bot to stop");
    timeline.log(1s, "WARN exited: bot (exit status 1; not expected)");
    timeline.log(1s + delay, "INFO spawned: 'bot' with pid 7");
    return timeline.restarts();
  };
  CHECK(restarts(false, 2min) == 1);
  CHECK(restarts(false, 2min + 1s) == 0);
  CHECK(restarts(true, 1s) == 0);
}

TEST_CASE("a restart counts once when two lines or two logs report it") {
  Timeline timeline;
  timeline.exit(0s);
  timeline.systemd(0s, "bot.service: Service hold-off time over, scheduling restart.");
  timeline.systemd(0s, "bot.service: Scheduled restart job, restart counter is at 1.");
  CHECK(timeline.restarts() == 1);
  timeline.crash(5s, "syslog");
  timeline.crash(5s, "daemon.log");
  CHECK(timeline.restarts() == 2);
}

TEST_CASE("a service that was given up on fails until it has been started and has stayed up") {
  Timeline timeline({.fatal_exits = {78}});
  const int status = GENERATE(1, 78);
  timeline.exit(0s, status);
  if (status == 1) timeline.systemd(0s, "bot.service: Start request repeated too quickly.");
  CHECK(timeline.conclude(0s).at(0).finding.headline == "bot has crashed and is down");
  CHECK(timeline.failing(24h));
  timeline.systemd(25h, "Started bot.service - Bot.");
  CHECK(timeline.failing(25h + 9min));
  CHECK_FALSE(timeline.failing(25h + 11min));
}

TEST_CASE("a unit that uses up its start limit with clean exits is not failing") {
  Timeline timeline;
  timeline.exit(0s, 0);
  timeline.systemd(0s, "bot.service: Start request repeated too quickly.");
  CHECK(timeline.conclude(0s).empty());
}

TEST_CASE("a loop in a backlog is reported only if it is not over") {
  Timeline timeline;
  timeline.backlog = true;
  for (const auto at : {0s, 1s, 2s}) timeline.crash(at);
  SECTION("not over") { CHECK(timeline.conclude(5min).at(0).at == origin + 2s); }
  SECTION("over") {
    CHECK(std::ranges::count(timeline.conclude(1h), Verdict::failing, &Observation::verdict) == 0);
  }
}

TEST_CASE("a loop that is forgotten needs three new restarts") {
  Timeline timeline;
  for (const auto at : {0s, 1s, 2s}) timeline.crash(at);
  REQUIRE(timeline.failing(2s));
  timeline.detector->forget("bot.service");
  for (const auto at : {3s, 4s}) timeline.crash(at);
  CHECK_FALSE(timeline.failing(4s));
  timeline.crash(5s);
  CHECK(timeline.failing(5s));
}

TEST_CASE("a checkpoint of a released version keeps every key and value") {
  const auto loops = Json::parse(R"({"bot.service": {
    "name": "bot.service", "supervisor": "systemd", "origin": "box", "label": "Bot", "id": "7",
    "source": "syslog", "user": true, "asked": {"1": 2}, "due": true, "kept_alive": true, "gave_up": true,
    "exited": {"": {"at": 3, "status": 1, "by_signal": true, "exit_line": "x", "sure": true,
                    "out_of_reach": true, "reason": {"kind": "permanent", "line": "y", "advice": "z"}}},
    "backing_off": true, "last_crash": 4, "last_start": 5, "last_heard": 6, "crashes": [], "count": 7,
    "restarts": [{"at": 8, "log": 9, "line": 10}], "began": 11, "calm": 12,
    "stretch": {"failing": true, "unsaid": true, "since": 13, "until": 14, "said": 15}}})");
  const auto matches = Json::parse(R"({"": {
    "times": [1], "matches": 2, "began": 3, "reason": {"kind": "resource", "line": "y", "advice": "z"},
    "stretch": {"failing": true, "unsaid": true, "since": 4, "until": 600001, "said": 5}}})");
  const auto round_trip = [](Detector& detector, const Json& stored) {
    detector.restore(stored.dump());
    return Json::diff(stored, Json::parse(detector.save())).dump();
  };
  CHECK(round_trip(*detect_loops({}), loops) == "[]");
  CHECK(round_trip(*detect_matches({.patterns = {"boom"}}), matches) == "[]");
}
