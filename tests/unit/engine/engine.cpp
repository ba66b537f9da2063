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
struct Watch {
  explicit Watch(RuleSet book) : rules(std::move(book)) { restart(); }

  void restart() {
    if (alerts) {
      auto changes = alerts->take_changes(1000);
      for (Alert& alert : changes.alerts) stored[alert.key] = alert;
    }
    Engine::Saved saved;
    for (const auto& [key, alert] : stored) saved.alerts.push_back(alert);
    if (alerts) {
      for (const auto& [id, silence] : alerts->silences()) saved.silences.push_back(silence);
    }
    alerts.emplace(rules, saved, now);
  }

  // What is told, as "TYPE KEY > CHANNEL" or "TYPE KEY held HOLD".
  Lines told() {
    alerts->tick(now);
    effects = alerts->take_effects();
    Lines lines;
    for (const auto& [event, channels, audible] : effects.announcements) {
      std::string& line = lines.emplace_back(std::string(name_of(event.type)) + " " + event.alert);
      for (const auto& channel : channels) line += " > " + channel;
      if (event.suppressed_by) line += " held " + std::string(name_of(*event.suppressed_by));
    }
    return lines;
  }
  Lines after(Duration time) {
    now += time;
    return told();
  }
  Lines look(const std::string& check, std::vector<Observation> observations) {
    now += 1ms;
    alerts->observe(check, {.observations = std::move(observations), .began = now}, now);
    return told();
  }
  Lines fails(const std::string& check) { return look(check, {{.verdict = Verdict::failing}}); }
  Lines heals(const std::string& check) { return look(check, {{}}); }
  Lines push(const std::string& key, Verdict verdict, Source source = Source::reported,
             std::optional<Time> deadline = {}) {
    alerts->push({key, source, {.verdict = verdict}, deadline}, now);
    return told();
  }
  void silence(const std::string& glob, Duration length) {
    alerts->set_silence({.id = glob, .glob = glob, .starts = now, .ends = now + length}, now);
    told();
  }
  const Event& last() const { return effects.announcements.back().event; }

  RuleSet rules;
  Time now = *parse_time("2027-01-02T00:00Z");
  std::map<std::string, Alert> stored;
  std::optional<Engine> alerts;
  Engine::Effects effects;
};

RuleSet family() {
  return {
      .checks = {{"uplink", polled}, {"api", with([](Policy& policy) { policy.depends_on = {"uplink"}; })}}};
}

RuleSet pushes() { return {.pushed = {.recover_after = 0s, .notify = {"phone"}}}; }

}  // namespace

TEST_CASE("a child that is seen failing first waits for a look at its parent") {
  Watch watch(family());
  watch.heals("uplink");
  CHECK(watch.fails("api").empty());
  CHECK(watch.effects.checks_to_run.contains("uplink"));
  SECTION("which is down") {
    CHECK(watch.fails("uplink") == Lines{"firing uplink > phone", "firing api held dependency"});
    watch.restart();
    CHECK(watch.fails("api").empty());
    CHECK(watch.heals("uplink") == Lines{"recovered uplink"});
    CHECK(watch.effects.checks_to_run.contains("api"));
    SECTION("and pages if it is still failing afterwards") {
      CHECK(watch.fails("api") == Lines{"firing api > phone"});
      CHECK_THAT(watch.last().note, Contains("depends on"));
    }
    SECTION("and says nothing if it healed too") {
      CHECK(watch.heals("api") == Lines{"recovered api held dependency"});
    }
  }
  SECTION("which is fine") { CHECK(watch.heals("uplink") == Lines{"firing api > phone"}); }
}

TEST_CASE("a log waits for its parent too, unless its fault is already over") {
  Watch watch(family());
  const Observation earlier{.verdict = Verdict::failing, .at = watch.now - 1s};
  SECTION("still going") { CHECK(watch.look("api", {earlier, {.verdict = Verdict::failing}}).empty()); }
  SECTION("over") { CHECK(watch.look("api", {earlier, {}}) == Lines{"firing api > phone", "recovered api"}); }
}

TEST_CASE("a child's look from before its parent healed is not trusted") {
  Watch watch(family());
  watch.fails("uplink");
  watch.fails("api");
  const Time began = watch.now;
  watch.heals("uplink");
  watch.alerts->observe("api", {.observations = {{.verdict = Verdict::failing}}, .began = began}, watch.now);
  CHECK(watch.told().empty());
  CHECK(watch.heals("api") == Lines{"recovered api held dependency"});
}

TEST_CASE("a silence set beforehand holds an alert, which pages when it ends and says so") {
  Watch watch(pushes());
  watch.silence("back*", 10min);
  CHECK(watch.push("backup", Verdict::failing) == Lines{"firing backup held silence"});
  CHECK(watch.push("backup", Verdict::failing).empty());
  watch.restart();
  CHECK(watch.after(9min).empty());
  CHECK(explain(*watch.alerts, *watch.alerts->find("backup"), watch.now).next_message == watch.now + 1min);
  CHECK(watch.after(1min) == Lines{"firing backup > phone"});
  CHECK_THAT(watch.last().note, Contains("silence"));
}

TEST_CASE("an incident that ended under a silence does not hide the next") {
  Watch watch({.checks = {{"api", polled}}});
  watch.fails("api");
  watch.silence("api", 5min);
  CHECK(watch.heals("api") == Lines{"recovered api"});
  CHECK(watch.last().quiet);
  watch.after(5min);
  CHECK(watch.fails("api") == Lines{"firing api > phone"});
}

TEST_CASE("a nightly window ends at four by the clock on the wall, all year") {
  const auto [begins, ends] =
      GENERATE(table<const char*, const char*>({{"2027-01-14T22:45Z", "2027-01-15T03:00Z"},
                                                {"2027-07-14T21:45Z", "2027-07-15T02:00Z"},
                                                {"2027-03-27T22:45Z", "2027-03-28T02:00Z"},
                                                {"2027-10-30T21:45Z", "2027-10-31T03:00Z"}}));
  RuleSet rules = pushes();
  rules.maintenance = {{"nightly", {"*"}, 0b1111111, 23h + 30min, 4h, *Zone::named("Europe/Berlin")}};
  Watch watch(rules);
  watch.now = *parse_time(begins);
  CHECK(watch.push("job", Verdict::failing) == Lines{"firing job held maintenance"});
  CHECK(watch.after(*parse_time(ends) - watch.now - 1ms).empty());
  CHECK(watch.after(1ms) == Lines{"firing job > phone"});
}

TEST_CASE("a window belongs to the day on which it begins") {
  const Maintenance saturday_night{"patching", {"*"}, 1U << 6U, 23h, 1h, *Zone::named("UTC")};
  CHECK(saturday_night.next(*parse_time("2027-01-03T00:30Z")).starts == parse_time("2027-01-02T23:00Z"));
  CHECK(saturday_night.next(*parse_time("2027-01-03T01:00Z")).starts == parse_time("2027-01-09T23:00Z"));
}

TEST_CASE("escalation steps fire once each, across restarts, until someone acknowledges") {
  Watch watch({.checks = {{"api", with([](Policy& policy) {
                             policy.escalate = {{15min, {"pager"}}, {30min, {"boss"}}};
                           })}}});
  watch.fails("api");
  CHECK(watch.after(14min).empty());
  watch.restart();
  CHECK(watch.after(1min).empty());
  CHECK(watch.effects.checks_to_run.contains("api"));
  CHECK(watch.fails("api") == Lines{"escalated api > pager"});
  watch.restart();
  CHECK(watch.after(1min).empty());
  SECTION("nobody does") {
    watch.after(14min);
    CHECK(watch.fails("api") == Lines{"escalated api > boss"});
    watch.after(60min);
    CHECK(watch.fails("api") == Lines{"reminder api > phone > pager > boss"});
  }
  SECTION("someone does") {
    CHECK(watch.alerts->acknowledge("a*", "root", watch.now) == Lines{"api"});
    CHECK(watch.after(5h) == Lines{"acked api"});
    CHECK(watch.fails("api") == Lines{"reminder api held ack"});
    CHECK(watch.fails("api").empty());
    watch.heals("api");
    CHECK(watch.fails("api") == Lines{"firing api > phone"});
  }
}

TEST_CASE("a reported alert reminds only on a new failure, and ends by itself after flapping") {
  Watch watch(pushes());
  watch.push("job", Verdict::failing);
  CHECK(watch.after(5h).empty());
  CHECK(watch.push("job", Verdict::failing) == Lines{"reminder job > phone"});
  CHECK(watch.push("job", Verdict::ok) == Lines{"recovered job"});
  watch.push("job", Verdict::failing);
  CHECK(watch.push("job", Verdict::ok).empty());
  CHECK(watch.after(60min) == Lines{"recovered job"});
}

TEST_CASE("a posted alert ends at its deadline, but not in the first five minutes") {
  Watch watch(pushes());
  watch.push("Hot", Verdict::failing, Source::posted, watch.now + 1min);
  CHECK(watch.after(4min).empty());
  watch.alerts->renew("Hot", watch.now + 3min, watch.now);
  CHECK(watch.after(2min).empty());
  CHECK(watch.after(1min) == Lines{"recovered Hot"});
}

TEST_CASE("a fault whose end is in the same backlog is told as over") {
  Watch watch({.checks = {{"log", polled}}});
  CHECK(watch.look("log", {{.verdict = Verdict::failing, .at = watch.now - 3h}, {.at = watch.now - 2h}}) ==
        Lines{"firing log > phone", "recovered log"});
  CHECK(watch.effects.announcements.front().event.ended == watch.now - 1ms - 2h);
}

TEST_CASE("a log that is read late is judged as it would have been at the time") {
  RuleSet rules = family();
  rules.checks["api"].recover_after = 2min;
  rules.checks["api"].escalate = {{15min, {"pager"}}};
  Watch watch(rules);
  const Time start = watch.now;
  const auto fault = [&](Duration from, Duration to) {
    return std::vector<Observation>{{.at = start + from},
                                    {.verdict = Verdict::failing, .at = start + from},
                                    {.verdict = Verdict::failing, .at = start + to},
                                    {.at = start + to},
                                    {}};
  };
  const Lines told{"firing api > phone", "recovered api"};

  SECTION("a silence or a parent that came later does not hide it") {
    watch.after(1h);
    GENERATE(true, false) ? watch.silence("api", 1h) : void(watch.fails("uplink"));
    CHECK(watch.look("api", fault(1min, 11min)) == told);
  }
  SECTION("a silence that covered it does") {
    watch.silence("api", 30min);
    watch.after(1h);
    CHECK(watch.look("api", fault(1min, 11min)) ==
          Lines{"firing api held silence", "recovered api held silence"});
  }
  SECTION("it is not escalated after its end, and a fault hours later is not flapping") {
    watch.fails("api");
    watch.heals("uplink");
    CHECK(watch.after(22h).empty());
    auto seen = fault(21h, 21h + 10min);
    seen.insert(seen.begin(), {{.verdict = Verdict::failing, .at = start + 10min}, {.at = start + 10min}});
    CHECK(watch.look("api", seen) == Lines{"recovered api", "firing api > phone", "recovered api"});
    CHECK_FALSE(watch.last().flapping);
  }
}

TEST_CASE("a step of the clock completes no hold early and brings no reminder") {
  Watch watch(
      {.checks = {{"api", polled}, {"slow", with([](Policy& policy) { policy.fire_after = 10min; })}}});
  watch.fails("api");
  watch.fails("slow");
  const Duration step = GENERATE(24h, -24h);
  watch.alerts->shift(step, watch.now += step);
  CHECK(watch.fails("api").empty());
  CHECK(watch.fails("slow").empty());
  watch.after(60min);
  CHECK(watch.fails("api") == Lines{"reminder api > phone"});
}

TEST_CASE("instances that are long gone are forgotten, and open ones never") {
  Watch watch({.checks = {{"loops", polled}}});
  watch.look("loops", {{"gone", Verdict::failing}, {"stays", Verdict::failing}});
  watch.look("loops", {{"stays", Verdict::failing}});
  watch.alerts->forget_old(watch.now + 6 * 24h);
  CHECK(watch.alerts->size() == 2);
  const auto row = watch.alerts->find("loops/gone")->row;
  watch.alerts->forget_old(watch.now + 8 * 24h);
  CHECK(watch.alerts->take_changes(0).forgotten_alerts == std::vector{row});
  CHECK(watch.alerts->find("loops/gone") == nullptr);
  CHECK(watch.alerts->find("loops/stays") != nullptr);
}

TEST_CASE("the restart breaker") {
  Watch watch({.checks = {{"loops", with([](Policy& policy) {
                             policy.on_permanent = {.stop = {{"ctl", "stop", "{service}"}},
                                                    .resume = Command{{"ctl", "start", "{service}"}}};
                           })}}});
  const auto crash = [&](const std::string& service = "gateway", CauseClass cause = CauseClass::permanent,
                         Duration ago = 0s) {
    const Time at = (watch.now += 1ms) - ago;
    return watch.look("loops",
                      {{service, Verdict::failing, {.cause = Cause{cause}}, {}, {}, ServiceRuns{at, at}}});
  };
  const auto finish = [&](const Exit& exit = {}) {
    REQUIRE(watch.effects.actions.size() == 1);
    const Action action = watch.effects.actions.front();
    watch.alerts->acted(action, exit, watch.now);
    return action.command.arguments;
  };

  SECTION("stops a permanent loop once, says so in the one alert, and keeps that ON") {
    CHECK(crash() == Lines{"firing loops/gateway > phone"});
    CHECK_THAT(watch.last().note, Contains("stopping") && Contains("ctl start gateway"));
    CHECK(finish() == Lines{"ctl", "stop", "gateway"});
    watch.restart();
    CHECK(watch.look("loops", {{"gateway"}}).empty());
    CHECK(watch.effects.actions.empty());
    watch.now += 1s;
    CHECK(watch.look("loops", {{.instance = "gateway", .runs = ServiceRuns{.last_start = watch.now}}}) ==
          Lines{"recovered loops/gateway"});
  }
  SECTION("tries the service again after a growing cooldown") {
    crash();
    for (const Duration cooldown : {10min, 20min, 40min}) {
      finish();
      watch.after(cooldown - 1ms);
      CHECK(watch.effects.actions.empty());
      watch.after(1ms);
      CHECK(finish() == Lines{"ctl", "start", "gateway"});
      crash();
    }
  }
  SECTION("does not run twice when barkonce dies while it runs") {
    crash();
    watch.restart();
    crash();
    CHECK(watch.effects.actions.empty());
  }
  SECTION("tells of a failure to stop") {
    crash();
    finish({.status = 1, .errors = "Access denied"});
    CHECK(watch.told() == Lines{"action loops/gateway", "escalated loops/gateway > phone"});
    CHECK_THAT(watch.last().note, Contains("Access denied"));
  }
  SECTION("leaves alone") {
    SECTION("what can heal") {
      crash("gateway", GENERATE(CauseClass::transient, CauseClass::unknown, CauseClass::resource));
    }
    SECTION("an old loop") { crash("gateway", CauseClass::permanent, 5min); }
    SECTION("a name that could be more than a name") { crash(GENERATE("--all", "all", "a*", "a b", "$(x)")); }
    SECTION("what is silenced") {
      watch.silence("*", 1h);
      crash();
    }
    CHECK(watch.effects.actions.empty());
  }
}
