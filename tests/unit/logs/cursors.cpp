#include <pthread.h>

#include <catch2/catch.hpp>

#include "../../../src/logs/docker/replies.hpp"
#include "../../../src/logs/journal/entry.hpp"
#include "barkonce/logs/clock_steps.hpp"
#include "barkonce/logs/source.hpp"

using namespace barkonce;
using namespace barkonce::logs;

TEST_CASE("the journal has a gap only where entries are known to be missing") {
  const JournalCursor gone{"a", 100, "first", 9h};
  CHECK_FALSE(JournalCursor{"a", 101, "first", 10h}.leaves_gap_after(gone));
  CHECK(JournalCursor{"a", 102, "first", 10h}.leaves_gap_after(gone));
  CHECK_FALSE(JournalCursor{"b", 1, "second", 1h}.leaves_gap_after(gone));   // It was in memory.
  CHECK_FALSE(JournalCursor{"a", 97, "second", 2s}.leaves_gap_after(gone));  // The power was cut.
  CHECK(JournalCursor{"a", 5000, "second", 1h}.leaves_gap_after(gone));
}

TEST_CASE("the journal is blind while its thread cannot start, and tries again") {
  const auto source = logs::follow_journal("/nonexistent", {}, {});
  pthread_attr_t usual;
  pthread_attr_t impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
  pthread_setattr_default_np(&impossible);
  const PollResult first = source->poll({}, {});
  pthread_setattr_default_np(&usual);
  CHECK_THAT(first.blind.value_or(""), Catch::StartsWith("cannot start"));
  CHECK(first.again >= 1s);
  CHECK_THAT(source->poll({}, {}).blind.value_or(""), Catch::Contains("No such file"));
}

TEST_CASE("only stamps from before a step of the clock are moved") {
  const Time start(1000h);
  for (const Duration step : {2h, -2h}) {
    ClockSteps steps;
    CHECK_FALSE(steps.detect(start, 0s));
    CHECK_FALSE(steps.detect(start + 11s, 10s));
    CHECK(steps.detect(start + 21s + step, 20s)->by == step);
    CHECK(steps.corrected(start + 15s) == start + 15s + step);
    CHECK(steps.corrected(start + 16s + step) == start + 16s + step);
  }
}

TEST_CASE("Docker's times keep all their digits in any zone") {
  CHECK(read_docker_time("2027-01-02T03:04:05.123456789Z") == 1798859045'123456789);
  CHECK(read_docker_time("2027-01-02T11:04:05.1234+08:00") == 1798859045'123400000);
  CHECK(read_docker_time("2027-01-01T19:04:05-08:00") == 1798859045'000000000);
  CHECK(read_docker_time("0001-01-01T00:00:00Z") == 0);
}

TEST_CASE("a container's frames may be cut anywhere") {
  const std::string line = "2027-01-02T03:04:05.000000001Z a line that is longer than its stamp\n";
  const std::string frame = std::string{1, 0, 0, 0, 0, 0, 0, char(line.size())} + line;
  OutputParser output;
  std::string bytes;
  std::vector<std::string> lines;
  for (const char byte : frame + frame)
    output.consume(bytes += byte, [&](Nanos, std::string_view text) { lines.emplace_back(text); });
  CHECK(lines == std::vector<std::string>(2, "a line that is longer than its stamp"));
}
