#include "barkonce/engine/router.hpp"

#include <catch2/catch.hpp>

using namespace barkonce;
using Channels = std::vector<std::string>;

TEST_CASE("an escalation step goes to its own channels, and later events to those as well") {
  const RuleSet rules{.pushed = {.notify_recovery = true, .notify = {"chat"}, .escalate = {{1h, {"pager"}}}}};
  const Router router(rules);
  const Alert escalated{.key = "job", .state = {.escalation_steps = 1}};
  CHECK(router.route({.key = "job"}, {.type = EventType::firing}).channels == Channels{"chat"});
  CHECK(router.route(escalated, {.type = EventType::escalated, .step = 0}).channels == Channels{"pager"});
  CHECK(router.route(escalated, {.type = EventType::reminder}).channels == Channels{"chat", "pager"});
  CHECK(router.route(escalated, {EventType::reminder, SuppressionKind::ack}).channels.empty());
  const Route recovery = router.route(escalated, {.type = EventType::recovered});
  CHECK((recovery.channels.empty() && recovery.notify_recovery));
}

TEST_CASE("the alert about a failing channel goes to each other channel, with no fallback") {
  const RuleSet rules{.own = {.notify = {"chat"}}, .channels = {"chat", "mail", "pager"}};
  const Route route = Router(rules).route({.key = "barkonce/channel:chat"}, {.type = EventType::firing});
  CHECK(route.channels == Channels{"mail", "pager"});
  CHECK(route.no_fallback);
}
