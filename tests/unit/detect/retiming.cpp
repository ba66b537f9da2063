#include "barkonce/detect/retiming.hpp"

#include <catch2/catch.hpp>

using namespace barkonce;

namespace {

using Minutes = std::vector<int>;

// Stamps, and the times that they are moved to, in minutes from now. The machine is `zone` ahead of UTC.
Minutes retimed(const Minutes& stamps, Duration last_poll, Duration zone = 0h, Duration last_write = 0h) {
  const Time now = *parse_time("2027-01-02T12:00:00Z");
  std::vector<LineTime> readings;
  for (const int stamp : stamps) readings.push_back({now + stamp * 1min, zone});
  const Retiming retiming(readings, {now - last_poll, now - last_write, now});
  Minutes moved;
  for (const auto& reading : readings) moved.push_back((reading.at + retiming.shift(reading) - now) / 1min);
  return moved;
}

}  // namespace

TEST_CASE("stamps that lie after the last poll are trusted") {
  CHECK(retimed({-170, -100, -90}, 3h) == Minutes{-170, -100, -90});
  CHECK(retimed({-170, -100, -90}, 3h, 1h) == Minutes{-170, -100, -90});
}

TEST_CASE("other stamps keep their gaps, and the newest becomes recent") {
  CHECK(retimed({-377, -357, -337}, 1s) == Minutes{-40, -20, 0});
  CHECK(retimed({440, 460, 480}, 1s, -8h) == Minutes{-40, -20, 0});
  CHECK(retimed({-40, -20, 0}, 1s) == Minutes{-40, -20, 0});
}

TEST_CASE("what was written long ago in another zone stays in the past") {
  CHECK(retimed({-601, -600}, 3h, 8h) == Minutes{-121, -120});
  CHECK(retimed({-421, -420}, 3h, 0h, 2h) == Minutes{-121, -120});
}

TEST_CASE("the last write shows UTC stamps that could pass for local ones") {
  CHECK(retimed({-481, -480}, 24h, 8h) == Minutes{-1, 0});
}

TEST_CASE("each clock in a file is moved by itself") {
  CHECK(retimed({-480, 0}, 1s) == Minutes{0, 0});
  CHECK(retimed({-121, -1, -120, 0, 300}, 2min) == Minutes{-1, -1, 0, 0, 0});
  CHECK(retimed({-20'000, -500'000, -900'000}, 1s) == Minutes{0, 0, 0});
}

TEST_CASE("stamps that only rise are of one clock, however far apart") {
  CHECK(retimed({-4320, -2880, -1440}, 1s) == Minutes{-2880, -1440, 0});
  CHECK(retimed({-480, -240, 0}, 1s) == Minutes{-480, -240, 0});
  CHECK(retimed({-1440, 0}, 1s) == Minutes{-1440, 0});
  CHECK(retimed({-487, 0}, 1s) == Minutes{-487, 0});
}
