#include "barkonce/system/throttle.hpp"

#include <catch2/catch.hpp>

using namespace barkonce;

TEST_CASE("tasks past the limit start in order, as others end") {
  Throttle throttle(2);
  std::string started;
  for (const char name : std::string("abcd")) throttle.run([&, name] { started += name; }, 1s);
  CHECK(started == "ab");
  CHECK(throttle.last_throttled(2s) == 2s);
  throttle.release(3s);
  throttle.release(4s);
  CHECK(started == "abcd");
  CHECK(throttle.last_throttled(9s) == 4s);
}

TEST_CASE("failures that began together halve the limit once, and for ten minutes") {
  Throttle throttle(100);
  int running = 0;
  const auto offer = [&](Duration now) {
    for (int i = 0; i < 8; ++i) throttle.run([&] { ++running; }, now);
  };
  offer(1s);
  for (int i = 0; i < 8; ++i, --running) {
    throttle.halve(1s, 2s);
    throttle.release(2s);
  }
  offer(3s);
  CHECK(running == 4);
  offer(11min);
  CHECK(running == 16);
}
