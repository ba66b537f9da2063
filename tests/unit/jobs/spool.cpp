#include "barkonce/jobs/spool.hpp"

#include <sys/resource.h>

#include <catch2/catch.hpp>
#include <csignal>

using namespace barkonce;

namespace {

// Appends blocks of 1 MiB that differ from each other, to the spool and to a plain string.
void append_blocks(Spool& spool, std::string& expected, int count) {
  for (int i = 0; i < count; ++i) {
    const std::string block(1 << 20, static_cast<char>('a' + (expected.size() >> 20U)));
    spool.append(block);
    expected += block;
  }
}

// Catch would print megabytes if it compared them itself.
bool holds(Spool& spool, const std::string& expected) {
  return spool.size() == expected.size() && spool.view() == expected;
}

}  // namespace

TEST_CASE("a spool returns exactly the bytes that were appended") {
  Spool spool;
  CHECK(spool.view().empty());
  spool.append(std::string("a\0b", 3));
  spool.append("");
  spool.append("c");
  CHECK(holds(spool, std::string("a\0bc", 4)));
}

TEST_CASE("a spool keeps growing after it has moved to a file and been read") {
  Spool spool;
  std::string expected;
  for (const int blocks : {8, 1, 2}) {
    append_blocks(spool, expected, blocks);
    CHECK(holds(spool, expected));
  }
}

TEST_CASE("a spool loses nothing when its file cannot grow") {
  const rlim_t room = GENERATE(1000, (10 << 20) + 1000);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{room, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  Spool spool;
  std::string expected;
  append_blocks(spool, expected, 13);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  CHECK(holds(spool, expected));
}
