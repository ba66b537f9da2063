#include <catch2/catch.hpp>

#include "barkonce/detect/detector.hpp"

using namespace barkonce;

namespace {

const Time noon = *parse_time("2027-01-02T12:00:00Z");

std::string line_at(Time at, const std::string& text) { return rfc3339(at) + " box " + text + '\n'; }

std::string turn_of(const std::string& name, Time at, const std::string& between = "") {
  const auto unit = "systemd[1]: " + name + ".service: ";
  return line_at(at, name + "[7]: Error: HTTP 402") + between +
         line_at(at, unit + "Main process exited, code=exited, status=1/FAILURE") +
         line_at(at, unit + "Scheduled restart job, restart counter is at 1.");
}

std::vector<Observation> feed(Detector& detector, const std::string& text, Time now) {
  TimestampReader timestamps(now, true);
  detector.read({text, {}, "syslog", timestamps});
  detector.conclude(now, std::vector<std::string>{});
  return detector.take();
}

}  // namespace

TEST_CASE("a step of the clock neither ends a loop nor splits its restarts") {
  const Duration step = GENERATE(2h, -2h);
  const auto detector = detect_loops({});
  CHECK(feed(*detector, turn_of("bot", noon) + turn_of("bot", noon + 5s), noon + 5s).empty());
  detector->shift(step);
  const auto first = feed(*detector, turn_of("bot", noon + step + 10s), noon + step + 10s);
  REQUIRE_FALSE(first.empty());
  CHECK(first[0].finding.summary == "bot.service restarted 3 times in 10s");
  detector->shift(step);
  CHECK(detector->changed());
  CHECK(detector->next_change() == noon + 2 * step + 10s + 10min);
  CHECK(feed(*detector, "", noon + 2 * step + 20s).at(0).verdict == Verdict::failing);
}

TEST_CASE("with many services a restart needs no save, unless it begins a loop") {
  const auto detector = detect_loops({});
  std::string crowd;
  for (int number = 0; number < 500; ++number) crowd += turn_of("unit" + std::to_string(number), noon);
  feed(*detector, crowd, noon);
  REQUIRE(detector->changed());
  detector->restore(detector->save());
  feed(*detector, turn_of("unit1", noon + 1s), noon + 1s);
  CHECK_FALSE(detector->changed());
  feed(*detector, turn_of("unit1", noon + 2s), noon + 2s);
  CHECK(detector->changed());
}

TEST_CASE("a loop whose cause is too far back is reported, and says so") {
  std::string flood;
  for (int number = 0; number < 3001; ++number) flood += line_at(noon, "other[9]: busy");
  const auto turn = turn_of("bot", noon, flood);
  const auto observations = feed(*detect_loops({}), turn + turn + turn, noon);
  CHECK_THAT(observations.at(0).finding.detail, Catch::Contains("too much was logged"));
}
