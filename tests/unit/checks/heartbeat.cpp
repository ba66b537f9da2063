#include <catch2/catch.hpp>

#include "barkonce/checks/check.hpp"
#include "barkonce/config/document.hpp"

using namespace barkonce;

namespace {

const Time midnight = *parse_time("2027-01-02T00:00:00Z");

// A heartbeat check that is first run at `midnight`, from which all times count.
struct Heartbeat {
  explicit Heartbeat(const std::string& settings, const std::string& stored = "", bool daemon = false) {
    const config::Document document("kind = 'heartbeat'\n" + settings, "test.toml",
                                    config::Secrets::required);
    check = make_check(document.root());
    REQUIRE(document.finish().empty());
    check->start({io, stored, daemon, nullptr});
    if (stored.empty()) REQUIRE(ok(0s));
  }

  bool ok(Duration at) {
    check->run(io, {.now = midnight + at}, [&](CheckResult result) {
      last = result.observations.at(0);
      checkpoint = result.checkpoint.value_or(checkpoint);
    });
    return last.verdict == Verdict::ok;
  }
  void ping(Duration at, const Ping& ping = {}) const { check->ping(ping, midnight + at); }

  IoServices io;
  std::shared_ptr<Check> check;
  Observation last;
  std::string checkpoint;
};

}  // namespace

TEST_CASE("a ping is late after its period and a tenth, until the next success") {
  Heartbeat heartbeat("period = '1h'");
  heartbeat.ping(30min);
  CHECK(heartbeat.ok(96min));
  CHECK_FALSE(heartbeat.ok(97min));
  CHECK_FALSE(heartbeat.ok(40min));
  heartbeat.ping(2h);
  CHECK(heartbeat.ok(2h));
}

TEST_CASE("with cron, a ping is due at the next scheduled time") {
  Heartbeat heartbeat("cron = '0 3 * * *'\ntimezone = 'UTC'");
  CHECK(heartbeat.ok(3h + 5min));
  SECTION("none comes") { CHECK_FALSE(heartbeat.ok(3h + 6min)); }
  SECTION("one from a fast clock counts") {
    heartbeat.ping(3h - 2s);
    CHECK(heartbeat.ok(27h));
  }
}

TEST_CASE("a job that has started must end within its grace") {
  Heartbeat heartbeat("period = '1d'\ngrace = '10m'");
  heartbeat.ping(1h, {.kind = Ping::Kind::start});
  CHECK(heartbeat.ok(70min));
  CHECK_FALSE(heartbeat.ok(71min));
  CHECK(heartbeat.last.finding.summary.ends_with("has not ended"));
}

TEST_CASE("a reported failure has a cause, survives a restart, and can be closed by hand") {
  Heartbeat heartbeat("period = '1d'");
  heartbeat.ping(1h, {.kind = Ping::Kind::failure, .message = "No space left on device"});
  CHECK_FALSE(heartbeat.ok(1h));
  Heartbeat restarted("period = '1d'", heartbeat.checkpoint);
  CHECK_FALSE(restarted.ok(2h));
  CHECK(restarted.last.finding.cause.value().kind == CauseClass::resource);
  CHECK(restarted.check->forget(""));
  CHECK(restarted.ok(2h));
}

TEST_CASE("a ping that was due while the daemon was down gets one more period") {
  const Heartbeat before("period = '1h'");
  Heartbeat after("period = '1h'", before.checkpoint, true);
  CHECK(after.ok(5h));
  CHECK(after.ok(6h));
  CHECK_FALSE(after.ok(6h + 7min));
}

TEST_CASE("a step of the clock does not use up a period") {
  Heartbeat heartbeat("period = '1h'");
  heartbeat.check->clock_stepped(5h);
  CHECK(heartbeat.ok(6h));
  CHECK_FALSE(heartbeat.ok(6h + 7min));
}
