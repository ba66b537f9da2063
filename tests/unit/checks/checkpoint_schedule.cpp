#include "../../../src/checks/checkpoint_schedule.hpp"

#include <catch2/catch.hpp>

using namespace barkonce;

TEST_CASE("a large checkpoint is saved seldom, and a cursor alone at most every ten seconds") {
  CheckpointSchedule schedule;
  schedule.saved(800, true, 1h);
  CHECK(!schedule.due_at(10min));
  schedule.moved();
  CHECK(schedule.due_at(10min) == 1h + 10s);
  schedule.changed();
  CHECK(schedule.due_at(10min) == 1h + 100ms);

  schedule.saved(800'000, true, 2h);
  schedule.moved();
  CHECK(schedule.due_at(10min) == 2h + 100s);
  schedule.changed();
  CHECK(schedule.due_at(10min) == 2h + 100s);
}

TEST_CASE("counted lines reach the disk within a quarter of the window, whatever the size") {
  CheckpointSchedule schedule;
  schedule.saved(8'000'000, true, 1h);
  schedule.moved();
  CHECK(!schedule.urgent_at(20s));
  schedule.changed();
  CHECK(schedule.due_at(20s) == 1h + 5s);
  schedule.saved(8'000'000, false, 1h + 1s);
  schedule.changed();
  CHECK(schedule.urgent_at(20s) == 1h + 5s);
}
