#include "barkonce/engine/suppressor.hpp"

#include <catch2/catch.hpp>

using namespace barkonce;

namespace {

// The alert api/eu, which depends on link/eu.
struct ChildAlert {
  void set_parent(const std::string& key, AlertState state) {
    Alert& parent = alerts.find_or_add(key, Source::polled, now);
    parent.state = state;
    alerts.updated(parent);
  }
  std::string suppressed_by() const {
    const auto found = suppressor.suppression(child, now);
    return found ? std::string(name_of(found->kind)) + " " + found->by : "";
  }

  Time now = *parse_time("2027-01-02T03:00Z");
  RuleSet rules{
      .checks = {{"api", {.depends_on = {"link/{instance}"}, .polled = true}}, {"link", {.polled = true}}}};
  AlertTable alerts{{}};
  SilenceIndex silences;
  Inhibitor inhibitor{rules, alerts};
  Suppressor suppressor{rules, silences, inhibitor};
  Alert child{.key = "api/eu", .state = {.failing_since = now}};
};

}  // namespace

TEST_CASE_METHOD(ChildAlert, "a silence comes before a parent, and a parent before an ack") {
  CHECK(suppressed_by().empty());
  child.state.acked = true;
  CHECK(suppressed_by() == "ack ");
  set_parent("link/us", {.on = true, .failing_since = now});
  CHECK(suppressed_by() == "ack ");
  set_parent("link/eu", {.on = true, .failing_since = now});
  CHECK(suppressed_by() == "dependency link/eu");
  CHECK_FALSE(suppressor.muted(child, now));
  silences.set({.id = "short", .glob = "api/*", .starts = now, .ends = now + 1min});
  CHECK(suppressed_by() == "silence short");
}

TEST_CASE_METHOD(ChildAlert, "of a silence and a maintenance window, the longer counts") {
  rules.maintenance = {{"always", {"api/*"}, 0b1111111, 0h, 0h}};
  silences.set({.id = "long", .glob = "*", .starts = now + 1min, .ends = now + 72h});
  CHECK(suppressed_by() == "maintenance always");
  now += 1min;
  CHECK(suppressed_by() == "silence long");
  CHECK(suppressor.muted(child, now)->until == now - 1min + 72h);
}

TEST_CASE_METHOD(ChildAlert, "a parent does not inhibit a failure from long before its own") {
  set_parent("link/eu", {.on = true, .failing_since = now});
  CHECK(suppressor.past_suppression(child, now - 1min));
  CHECK_FALSE(suppressor.past_suppression(child, now - 61s));
}

TEST_CASE_METHOD(ChildAlert,
                 "a child waits for a run of its parent, and for its own after the parent recovers") {
  using Checks = std::set<std::string>;
  CHECK(inhibitor.checks_to_wait_for(child, now) == Checks{"link"});
  inhibitor.check_ran("link", now);
  CHECK(inhibitor.checks_to_wait_for(child, now).empty());
  inhibitor.alert_recovered("link", now);
  CHECK(inhibitor.checks_to_wait_for(child, now) == Checks{"api"});
  CHECK_FALSE(inhibitor.has_failing_parent(child));
  set_parent("link/eu", {.verdict = Verdict::failing, .failing_since = now});
  CHECK(inhibitor.has_failing_parent(child));
  CHECK(suppressed_by().empty());
}
