#include "barkonce/engine/rules.hpp"

#include <rapidcheck.h>

#include <catch2/catch.hpp>

using namespace barkonce;
using enum Verdict;
using enum EventType;

namespace {

struct Row {
  Duration at;
  Verdict seen;
  std::optional<EventType> expect;
  Severity severity = Severity::warning;
  bool permanent = false;
};

AlertState walk(const Policy& policy, const std::vector<Row>& timeline) {
  AlertState state;
  for (const Row& row : timeline) {
    const Time now{row.at};
    const auto decision = step(state, {row.seen, now, row.severity, row.permanent}, policy, now);
    CAPTURE(row.at / 1min);
    CHECK((decision ? name_of(decision->type) : "nothing") ==
          (row.expect ? name_of(*row.expect) : "nothing"));
  }
  return state;
}

}  // namespace

TEST_CASE("an outage barks once, reminds hourly, and ends after a calm") {
  walk({.fire_after = 5min}, {{0min, failing},
                              {1min, ok},
                              {2min, failing},
                              {6min, failing},
                              {7min, failing, firing},
                              {66min, failing},
                              {67min, failing, reminder},
                              {68min, ok},
                              {69min, failing},
                              {70min, ok},
                              {71min, ok},
                              {72min, ok, recovered},
                              {73min, ok}});
}

TEST_CASE("not being able to look is no recovery, and brings no reminder") {
  walk({}, {{0min, failing, firing},
            {1min, ok},
            {2min, unknown},
            {90min, unknown},
            {91min, ok},
            {92min, failing, reminder}});
}

TEST_CASE("an alert that comes straight back is flapping, and needs a whole window of calm") {
  const Policy policy{.recover_after = 0s};
  CHECK(walk(policy, {{0min, failing, firing}, {1min, ok, recovered}, {60min, failing, firing}}).flapping);
  CHECK_FALSE(
      walk(policy, {{0min, failing, firing}, {1min, ok, recovered}, {61min, failing, firing}}).flapping);
  walk(policy, {{0min, failing, firing},
                {1min, ok, recovered},
                {2min, failing, firing},
                {3min, ok},
                {4min, failing},
                {5min, ok},
                {64min, ok},
                {65min, ok, recovered}});
}

TEST_CASE("only worse news passes the cap, once each") {
  using enum Severity;
  walk({}, {{0min, failing, firing, warning},
            {1min, failing, escalated, critical},
            {2min, failing, {}, warning},
            {3min, failing, {}, critical},
            {4min, failing, escalated, critical, true},
            {5min, failing, {}, critical},
            {6min, failing, {}, critical, true},
            {63min, failing},
            {64min, failing, reminder}});
}

TEST_CASE("repeat may be never") {
  walk({.repeat = std::nullopt}, {{0min, failing, firing}, {9999h, failing}});
}

TEST_CASE("a clock set back a day does not mute an alert for a day") {
  walk({}, {{48h, failing, firing}, {24h, failing}, {24h + 59min, failing}, {25h, failing, reminder}});
}

TEST_CASE("fire_after counts the time between two observations, however far apart") {
  walk({.fire_after = 10min}, {{0min, failing}, {4min, failing}, {6min, failing}, {10min, failing, firing}});
  walk({.fire_after = 10min}, {{0min, failing}, {5h, failing, firing}});
}

// The state is a value, so a restart is nothing here; the simulation restarts through the real store.
TEST_CASE("whatever is seen, and however the clock steps, no fault is missed and no cap is broken") {
  setenv("RC_PARAMS", "seed=20270102 max_success=400 max_size=300", 0);
  CHECK(rc::check([] {
    const Policy policy{.fire_after = *rc::gen::element(0min, 3min),
                        .recover_after = *rc::gen::element(0min, 2min)};
    AlertState state;
    Time now{1000h};
    bool on = false;
    std::vector<Time> sounds;
    std::optional<Time> failing_since;
    for (const auto [minutes, luck] : *rc::gen::container<std::vector<std::pair<int, int>>>(
             rc::gen::pair(rc::gen::inRange(0, 25), rc::gen::resize(100, rc::gen::inRange(0, 40))))) {
      now += minutes * 1min;
      if (luck == 0) now += 24h;
      if (luck == 1) {
        // Stamps in the future are pulled back to now, which lengthens a wait by one period at most.
        now -= 24h;
        sounds.clear();
        if (failing_since) failing_since = now;
      }
      const Verdict seen = luck < 22 ? failing : luck < 36 ? ok : unknown;
      if (seen == ok) failing_since.reset();
      if (seen == failing && !failing_since) failing_since = now;

      const auto decision = step(state, {seen, now}, policy, now);
      if (decision && decision->type == recovered) {
        RC_ASSERT(std::exchange(on, false) && seen == ok);
      } else if (decision) {
        RC_ASSERT(seen == failing && std::exchange(on, true) == (decision->type == reminder));
        if (decision->type == reminder && !sounds.empty()) RC_ASSERT(now - sounds.back() >= 60min);
        if (sounds.size() >= 2) RC_ASSERT(now - sounds[sounds.size() - 2] >= 60min);
        sounds.push_back(now);
      }
      RC_ASSERT(on == state.on);
      if (seen == failing && now - *failing_since >= policy.fire_after)
        RC_ASSERT(on && now - *state.last_notified_at < 60min);
    }
  }));
}
