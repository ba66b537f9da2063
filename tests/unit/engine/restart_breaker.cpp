#include "barkonce/engine/restart_breaker.hpp"

#include <catch2/catch.hpp>

using namespace barkonce;

namespace {

// A service in a loop with a permanent cause, of which people have been notified.
struct LoopingService {
  explicit LoopingService(const std::string& name = "api")
      : alert(alerts.find_or_add("loops/" + name, Source::polled, now)) {
    alert.state = {.permanent = true, .on = true, .failing_since = now, .first_notified_at = now};
    alerts.updated(alert);
  }

  std::string take_command() {
    const auto actions = breaker.take_actions();
    if (actions.empty()) return {};
    action = actions.at(0);
    return action.command.arguments.at(0) + " " + action.command.arguments.at(1);
  }
  std::string crash() {
    breaker.stop_if_looping(alert, {.last_crash = now += 1s}, now);
    return take_command();
  }
  std::string wait(Duration time) {
    breaker.resume_if_due(alert, now += time);
    return take_command();
  }

  Time now{1h};
  RuleSet rules{
      .pushed = {.notify = {"chat"},
                 .on_permanent = StopPolicy{{{"stop", "{service}"}}, Command{{"start", "{service}"}}}}};
  AlertTable alerts{{}};
  SilenceIndex silences;
  Inhibitor inhibitor{rules, alerts};
  Suppressor suppressor{rules, silences, inhibitor};
  EventLog events{rules, alerts, 0};
  RestartBreaker breaker{rules, alerts, suppressor, events, now};
  Alert& alert;
  Action action;
};

}  // namespace

TEST_CASE("the breaker stops a service once, and starts it again after a wait that doubles") {
  LoopingService service;
  for (const Duration cooldown : {10min, 20min}) {
    CHECK(service.crash() == "stop api");
    CHECK(service.crash().empty());
    service.breaker.finished(service.alert, service.action, {}, service.now);
    CHECK(service.wait(cooldown - 1s).empty());
    CHECK(service.wait(1s) == "start api");
    service.breaker.finished(service.alert, service.action, {}, service.now);
  }
}

TEST_CASE("the breaker's note joins the message that is about to go, or else is a message") {
  LoopingService service;
  const bool drafted = GENERATE(true, false);
  if (drafted) service.events.add(service.alert, {.type = EventType::firing}, {}, service.now);
  service.crash();
  const auto events = service.events.take();
  REQUIRE(events.size() == 1);
  CHECK(events[0].event.type == (drafted ? EventType::firing : EventType::escalated));
  CHECK_THAT(events[0].event.note,
             Catch::StartsWith("barkonce is stopping it.") && Catch::EndsWith("start api"));
}

TEST_CASE("the breaker leaves alone a service that is silenced, may heal, or has an unsafe name") {
  CHECK(LoopingService("--all").crash().empty());
  LoopingService service;
  SECTION("silenced") { service.silences.set({.id = "s", .glob = "*", .ends = service.now + 1h}); }
  SECTION("may heal") { service.alert.state.permanent = false; }
  CHECK(service.crash().empty());
}

TEST_CASE("a stop that a crash interrupted is not run again") {
  LoopingService service;
  service.crash();
  RestartBreaker restarted(service.rules, service.alerts, service.suppressor, service.events, service.now);
  restarted.stop_if_looping(service.alert, {.last_crash = service.now}, service.now);
  CHECK(restarted.take_actions().empty());
  CHECK(restarted.resumes_at(service.alert) == service.now + 10min);
}
