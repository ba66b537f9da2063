#include "../../../src/checks/cron.hpp"

#include <catch2/catch.hpp>

using namespace barkonce;

namespace {

std::string next_run(const char* expression, const char* after, const char* zone = "UTC") {
  return rfc3339(Cron(expression, Zone::named(zone).value()).next(*parse_time(after))).substr(0, 16);
}

}  // namespace

TEST_CASE("the next run is strictly later, for lists, ranges, steps and names") {
  const char* const saturday = "2027-01-02T12:00:00Z";
  CHECK(next_run("* * * * *", saturday) == "2027-01-02T12:01");
  CHECK(next_run("*/20 9-11,15 * * *", saturday) == "2027-01-02T15:00");
  CHECK(next_run("5/20 * * * *", "2027-01-02T12:05:00Z") == "2027-01-02T12:25");
  CHECK(next_run("0 3 * * MON-fri", saturday) == "2027-01-04T03:00");
  CHECK(next_run("0 3 * * sat-sun", saturday) == "2027-01-03T03:00");
  CHECK(next_run("0 3 * * 7", saturday) == "2027-01-03T03:00");
  CHECK(next_run("@monthly", saturday) == "2027-02-01T00:00");
  CHECK(next_run("0 0 29 feb *", saturday) == "2028-02-29T00:00");
}

TEST_CASE("either day field is enough, unless one begins with a star") {
  CHECK(next_run("0 0 13 * fri", "2027-01-02T12:00:00Z") == "2027-01-08T00:00");
  CHECK(next_run("0 0 */2 * fri", "2027-01-02T12:00:00Z") == "2027-01-15T00:00");
}

TEST_CASE("a change of summer time never makes a job expected early") {
  CHECK(next_run("30 2 * * *", "2027-03-27T12:00:00Z", "Europe/Berlin") == "2027-03-28T01:00");
  CHECK(next_run("30 2 * * *", "2027-10-30T12:00:00Z", "Europe/Berlin") == "2027-10-31T01:30");
}

TEST_CASE("a bad cron expression says what is wrong") {
  CHECK_THROWS_WITH(Cron("0 3 * *", {}), Catch::Contains("five fields"));
  CHECK_THROWS_WITH(Cron("60 3 * * *", {}), Catch::Contains("as its minute"));
  CHECK_THROWS_WITH(Cron("0 */0 * * *", {}), Catch::Contains("as its hour"));
  CHECK_THROWS_WITH(Cron("0 0 31 apr *", {}), Catch::Contains("never comes"));
}
