#include "barkonce/engine/engine.hpp"

#include <catch2/catch.hpp>

#include "barkonce/engine/explain.hpp"
#include "barkonce/model/text.hpp"

using namespace barkonce;
using Catch::Contains;
using Lines = std::vector<std::string>;

namespace {

const Policy polled{.recover_after = 0s, .notify = {"phone"}, .polled = true};

Policy with(void (*change)(Policy&)) {
  Policy policy = polled;
  change(policy);
  return policy;
}

// An engine with a clock that the test moves.
struct Harness {
  explicit Harness(RuleSet book) : rules(std::move(book)) { restart(); }

  void restart() {
    if (engine) {
      auto changes = engine->take_changes(1000);
      for (Alert& alert : changes.alerts.saved) stored[alert.key] = alert;
    }
    Engine::Saved saved;
    for (const auto& [key, alert] : stored) saved.alerts.alerts.push_back(alert);
    if (engine) {
      for (const auto& [id, silence] : engine->silences().by_id()) saved.silences.push_back(silence);
    }
    engine.emplace(rules, saved, now);
  }

  // The events, as "TYPE KEY > CHANNEL" or "TYPE KEY held HOLD".
  Lines notifications() {
    engine->tick(now);
    effects = engine->take_effects();
    Lines lines;
    for (const auto& [event, route] : effects.events) {
      std::string& line = lines.emplace_back(std::string(name_of(event.type)) + " " + event.alert);
      for (const auto& channel : route.channels) line += " > " + channel;
      if (event.suppressed_by) line += " held " + std::string(name_of(*event.suppressed_by));
    }
    return lines;
  }
  Lines after(Duration time) {
    now += time;
    return notifications();
  }
  Lines observe(const std::string& check, std::vector<Observation> observations) {
    now += 1ms;
    engine->observe(check, {.observations = std::move(observations), .began = now}, now);
    return notifications();
  }
  Lines fails(const std::string& check) { return observe(check, {{.verdict = Verdict::failing}}); }
  Lines heals(const std::string& check) { return observe(check, {{}}); }
  Lines push(const std::string& key, Verdict verdict, Source source = Source::reported,
             std::optional<Time> deadline = {}) {
    engine->push({key, source, {.verdict = verdict}, deadline}, now);
    return notifications();
  }
  void silence(const std::string& glob, Duration length) {
    engine->set_silence({.id = glob, .glob = glob, .starts = now, .ends = now + length}, now);
    notifications();
  }
  const Event& last() const { return effects.events.back().event; }

  RuleSet rules;
  Time now = *parse_time("2027-01-02T00:00Z");
  std::map<std::string, Alert> stored;
  std::optional<Engine> engine;
  Engine::Effects effects;
};

RuleSet family() {
  return {
      .checks = {{"uplink", polled}, {"api", with([](Policy& policy) { policy.depends_on = {"uplink"}; })}}};
}

RuleSet pushes() { return {.pushed = {.recover_after = 0s, .notify = {"phone"}}}; }

}  // namespace

TEST_CASE("a child that is seen failing first waits for a look at its parent") {
  Harness harness(family());
  harness.heals("uplink");
  CHECK(harness.fails("api").empty());
  CHECK(harness.effects.checks_to_run.contains("uplink"));
  SECTION("which is down") {
    CHECK(harness.fails("uplink") == Lines{"firing uplink > phone", "firing api held dependency"});
    harness.restart();
    CHECK(harness.fails("api").empty());
    CHECK(harness.heals("uplink") == Lines{"recovered uplink"});
    CHECK(harness.effects.checks_to_run.contains("api"));
    SECTION("and pages if it is still failing afterwards") {
      CHECK(harness.fails("api") == Lines{"firing api > phone"});
      CHECK_THAT(harness.last().note, Contains("depends on"));
    }
    SECTION("and says nothing if it healed too") {
      CHECK(harness.heals("api") == Lines{"recovered api held dependency"});
    }
  }
  SECTION("which is fine") { CHECK(harness.heals("uplink") == Lines{"firing api > phone"}); }
}

TEST_CASE("a log waits for its parent too, unless its fault is already over") {
  Harness harness(family());
  const Observation earlier{.verdict = Verdict::failing, .at = harness.now - 1s};
  SECTION("still going") { CHECK(harness.observe("api", {earlier, {.verdict = Verdict::failing}}).empty()); }
  SECTION("over") {
    CHECK(harness.observe("api", {earlier, {}}) == Lines{"firing api > phone", "recovered api"});
  }
}

TEST_CASE("a child's look from before its parent healed is not trusted") {
  Harness harness(family());
  harness.fails("uplink");
  harness.fails("api");
  const Time began = harness.now;
  harness.heals("uplink");
  harness.engine->observe("api", {.observations = {{.verdict = Verdict::failing}}, .began = began},
                          harness.now);
  CHECK(harness.notifications().empty());
  CHECK(harness.heals("api") == Lines{"recovered api held dependency"});
}

TEST_CASE("a silence set beforehand holds an alert, which pages when it ends and says so") {
  Harness harness(pushes());
  harness.silence("back*", 10min);
  CHECK(harness.push("backup", Verdict::failing) == Lines{"firing backup held silence"});
  CHECK(harness.push("backup", Verdict::failing).empty());
  harness.restart();
  CHECK(harness.after(9min).empty());
  CHECK(explain(*harness.engine, *harness.engine->alerts().find("backup"), harness.now).next_message ==
        harness.now + 1min);
  CHECK(harness.after(1min) == Lines{"firing backup > phone"});
  CHECK_THAT(harness.last().note, Contains("silence"));
}

TEST_CASE("an incident that ended under a silence does not hide the next") {
  Harness harness({.checks = {{"api", polled}}});
  harness.fails("api");
  harness.silence("api", 5min);
  CHECK(harness.heals("api") == Lines{"recovered api"});
  CHECK(harness.last().quiet);
  harness.after(5min);
  CHECK(harness.fails("api") == Lines{"firing api > phone"});
}

TEST_CASE("a nightly window ends at four by the clock on the wall, all year") {
  const auto [begins, ends] =
      GENERATE(table<const char*, const char*>({{"2027-01-14T22:45Z", "2027-01-15T03:00Z"},
                                                {"2027-07-14T21:45Z", "2027-07-15T02:00Z"},
                                                {"2027-03-27T22:45Z", "2027-03-28T02:00Z"},
                                                {"2027-10-30T21:45Z", "2027-10-31T03:00Z"}}));
  RuleSet rules = pushes();
  rules.maintenance = {{"nightly", {"*"}, 0b1111111, 23h + 30min, 4h, *Zone::named("Europe/Berlin")}};
  Harness harness(rules);
  harness.now = *parse_time(begins);
  CHECK(harness.push("job", Verdict::failing) == Lines{"firing job held maintenance"});
  CHECK(harness.after(*parse_time(ends) - harness.now - 1ms).empty());
  CHECK(harness.after(1ms) == Lines{"firing job > phone"});
}

TEST_CASE("a window belongs to the day on which it begins") {
  const Maintenance saturday_night{"patching", {"*"}, 1U << 6U, 23h, 1h, *Zone::named("UTC")};
  CHECK(saturday_night.next(*parse_time("2027-01-03T00:30Z")).starts == parse_time("2027-01-02T23:00Z"));
  CHECK(saturday_night.next(*parse_time("2027-01-03T01:00Z")).starts == parse_time("2027-01-09T23:00Z"));
}

TEST_CASE("escalation steps fire once each, across restarts, until someone acknowledges") {
  Harness harness({.checks = {{"api", with([](Policy& policy) {
                                 policy.escalate = {{15min, {"pager"}}, {30min, {"boss"}}};
                               })}}});
  harness.fails("api");
  CHECK(harness.after(14min).empty());
  harness.restart();
  CHECK(harness.after(1min).empty());
  CHECK(harness.effects.checks_to_run.contains("api"));
  CHECK(harness.fails("api") == Lines{"escalated api > pager"});
  harness.restart();
  CHECK(harness.after(1min).empty());
  SECTION("nobody does") {
    harness.after(14min);
    CHECK(harness.fails("api") == Lines{"escalated api > boss"});
    harness.after(60min);
    CHECK(harness.fails("api") == Lines{"reminder api > phone > pager > boss"});
  }
  SECTION("someone does") {
    CHECK(harness.engine->acknowledge("a*", "root", harness.now) == Lines{"api"});
    CHECK(harness.after(5h) == Lines{"acked api"});
    CHECK(harness.fails("api") == Lines{"reminder api held ack"});
    CHECK(harness.fails("api").empty());
    harness.heals("api");
    CHECK(harness.fails("api") == Lines{"firing api > phone"});
  }
}

TEST_CASE("a reported alert reminds only on a new failure, and ends by itself after flapping") {
  Harness harness(pushes());
  harness.push("job", Verdict::failing);
  CHECK(harness.after(5h).empty());
  CHECK(harness.push("job", Verdict::failing) == Lines{"reminder job > phone"});
  CHECK(harness.push("job", Verdict::ok) == Lines{"recovered job"});
  harness.push("job", Verdict::failing);
  CHECK(harness.push("job", Verdict::ok).empty());
  CHECK(harness.after(60min) == Lines{"recovered job"});
}

TEST_CASE("a posted alert ends at its deadline, but not in the first five minutes") {
  Harness harness(pushes());
  harness.push("Hot", Verdict::failing, Source::posted, harness.now + 1min);
  CHECK(harness.after(4min).empty());
  harness.engine->renew(*harness.engine->alerts().find("Hot"), harness.now + 3min, harness.now);
  CHECK(harness.after(2min).empty());
  CHECK(harness.after(1min) == Lines{"recovered Hot"});
}

TEST_CASE("a fault whose end is in the same backlog is told as over") {
  Harness harness({.checks = {{"log", polled}}});
  CHECK(harness.observe("log", {{.verdict = Verdict::failing, .at = harness.now - 3h},
                                {.at = harness.now - 2h}}) == Lines{"firing log > phone", "recovered log"});
  CHECK(harness.effects.events.front().event.ended == harness.now - 1ms - 2h);
}

TEST_CASE("a log that is read late is judged as it would have been at the time") {
  RuleSet rules = family();
  rules.checks["api"].recover_after = 2min;
  rules.checks["api"].escalate = {{15min, {"pager"}}};
  Harness harness(rules);
  const Time start = harness.now;
  const auto fault = [&](Duration from, Duration to) {
    return std::vector<Observation>{{.at = start + from},
                                    {.verdict = Verdict::failing, .at = start + from},
                                    {.verdict = Verdict::failing, .at = start + to},
                                    {.at = start + to},
                                    {}};
  };
  const Lines told{"firing api > phone", "recovered api"};

  SECTION("a silence or a parent that came later does not hide it") {
    harness.after(1h);
    GENERATE(true, false) ? harness.silence("api", 1h) : void(harness.fails("uplink"));
    CHECK(harness.observe("api", fault(1min, 11min)) == told);
  }
  SECTION("a silence that covered it does") {
    harness.silence("api", 30min);
    harness.after(1h);
    CHECK(harness.observe("api", fault(1min, 11min)) ==
          Lines{"firing api held silence", "recovered api held silence"});
  }
  SECTION("it is not escalated after its end, and a fault hours later is not flapping") {
    harness.fails("api");
    harness.heals("uplink");
    CHECK(harness.after(22h).empty());
    auto seen = fault(21h, 21h + 10min);
    seen.insert(seen.begin(), {{.verdict = Verdict::failing, .at = start + 10min}, {.at = start + 10min}});
    CHECK(harness.observe("api", seen) == Lines{"recovered api", "firing api > phone", "recovered api"});
    CHECK_FALSE(harness.last().flapping);
  }
}

TEST_CASE("a step of the clock completes no hold early and brings no reminder") {
  Harness harness(
      {.checks = {{"api", polled}, {"slow", with([](Policy& policy) { policy.fire_after = 10min; })}}});
  harness.fails("api");
  harness.fails("slow");
  const Duration step = GENERATE(24h, -24h);
  harness.engine->shift(step, harness.now += step);
  CHECK(harness.fails("api").empty());
  CHECK(harness.fails("slow").empty());
  harness.after(60min);
  CHECK(harness.fails("api") == Lines{"reminder api > phone"});
}

TEST_CASE("instances that are long gone are forgotten, and open ones never") {
  Harness harness({.checks = {{"loops", polled}}});
  harness.observe("loops", {{"gone", Verdict::failing}, {"stays", Verdict::failing}});
  harness.observe("loops", {{"stays", Verdict::failing}});
  harness.engine->forget_old(harness.now + 6 * 24h);
  CHECK(harness.engine->alerts().size() == 2);
  const auto id = harness.engine->alerts().find("loops/gone")->id;
  harness.engine->forget_old(harness.now + 8 * 24h);
  CHECK(harness.engine->take_changes(0).alerts.deleted == std::vector{id});
  CHECK(harness.engine->alerts().find("loops/gone") == nullptr);
  CHECK(harness.engine->alerts().find("loops/stays") != nullptr);
}

TEST_CASE("the restart breaker") {
  Harness harness({.checks = {{"loops", with([](Policy& policy) {
                                 policy.on_permanent = {.stop = {{"ctl", "stop", "{service}"}},
                                                        .resume = Command{{"ctl", "start", "{service}"}}};
                               })}}});
  const auto crash = [&](const std::string& service = "gateway", CauseClass cause = CauseClass::permanent,
                         Duration ago = 0s) {
    const Time at = (harness.now += 1ms) - ago;
    return harness.observe(
        "loops", {{service, Verdict::failing, {.cause = Cause{cause}}, {}, {}, ServiceRuns{at, at}}});
  };
  const auto finish = [&](const Exit& exit = {}) {
    REQUIRE(harness.effects.actions.size() == 1);
    const Action action = harness.effects.actions.front();
    harness.engine->action_finished(action, exit, harness.now);
    return action.command.arguments;
  };

  SECTION("stops a permanent loop once, says so in the one alert, and keeps that ON") {
    CHECK(crash() == Lines{"firing loops/gateway > phone"});
    CHECK_THAT(harness.last().note, Contains("stopping") && Contains("ctl start gateway"));
    CHECK(finish() == Lines{"ctl", "stop", "gateway"});
    harness.restart();
    CHECK(harness.observe("loops", {{"gateway"}}).empty());
    CHECK(harness.effects.actions.empty());
    harness.now += 1s;
    CHECK(
        harness.observe("loops", {{.instance = "gateway", .runs = ServiceRuns{.last_start = harness.now}}}) ==
        Lines{"recovered loops/gateway"});
  }
  SECTION("tries the service again after a growing cooldown") {
    crash();
    for (const Duration cooldown : {10min, 20min, 40min}) {
      finish();
      harness.after(cooldown - 1ms);
      CHECK(harness.effects.actions.empty());
      harness.after(1ms);
      CHECK(finish() == Lines{"ctl", "start", "gateway"});
      crash();
    }
  }
  SECTION("does not run twice when barkonce dies while it runs") {
    crash();
    harness.restart();
    crash();
    CHECK(harness.effects.actions.empty());
  }
  SECTION("tells of a failure to stop") {
    crash();
    finish({.status = 1, .errors = "Access denied"});
    CHECK(harness.notifications() == Lines{"action loops/gateway", "escalated loops/gateway > phone"});
    CHECK_THAT(harness.last().note, Contains("Access denied"));
  }
  SECTION("leaves alone") {
    SECTION("what can heal") {
      crash("gateway", GENERATE(CauseClass::transient, CauseClass::unknown, CauseClass::resource));
    }
    SECTION("an old loop") { crash("gateway", CauseClass::permanent, 5min); }
    SECTION("a name that could be more than a name") { crash(GENERATE("--all", "all", "a*", "a b", "$(x)")); }
    SECTION("what is silenced") {
      harness.silence("*", 1h);
      crash();
    }
    CHECK(harness.effects.actions.empty());
  }
}

TEST_CASE("a silence on a severity is matched against the new observation") {
  Harness harness(family());
  harness.engine->set_silence(
      {.id = "s", .matchers = {{"severity", "warning"}}, .starts = harness.now, .ends = harness.now + 1h},
      harness.now);
  const auto fails_as = [&](Severity severity) {
    return harness.observe("uplink", {{.verdict = Verdict::failing, .severity = severity}});
  };
  CHECK(fails_as(Severity::warning) == Lines{"firing uplink held silence"});
  CHECK(fails_as(Severity::critical) == Lines{"firing uplink > phone"});
}
