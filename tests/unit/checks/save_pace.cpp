#include "../../../src/checks/save_pace.hpp"

#include <catch2/catch.hpp>

using namespace barkonce;

TEST_CASE("a large memory is saved seldom, and a cursor alone at most every ten seconds") {
  SavePace pace;
  pace.saved(800, true, 1h);
  CHECK(!pace.due_at(10min));
  pace.moved();
  CHECK(pace.due_at(10min) == 1h + 10s);
  pace.changed();
  CHECK(pace.due_at(10min) == 1h + 100ms);

  pace.saved(800'000, true, 2h);
  pace.moved();
  CHECK(pace.due_at(10min) == 2h + 100s);
  pace.changed();
  CHECK(pace.due_at(10min) == 2h + 100s);
}

TEST_CASE("counted lines reach the disk within a quarter of the window, whatever the size") {
  SavePace pace;
  pace.saved(8'000'000, true, 1h);
  pace.moved();
  CHECK(!pace.urgent_at(20s));
  pace.changed();
  CHECK(pace.due_at(20s) == 1h + 5s);
  pace.saved(8'000'000, false, 1h + 1s);
  pace.changed();
  CHECK(pace.urgent_at(20s) == 1h + 5s);
}
