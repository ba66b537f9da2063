#include "../../../src/checks/log_reader.hpp"

#include <unistd.h>

#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>

using namespace barkonce;

namespace {

// A check of a real file, for which one restart is a loop.
class LoopCheck {
 public:
  LoopCheck() { write(""); }
  ~LoopCheck() { std::filesystem::remove(path()); }

  static std::string path() {
    return std::filesystem::temp_directory_path() / ("barkonce-reader-" + std::to_string(getpid()) + ".log");
  }
  static void write(std::string_view text) { std::ofstream(path(), std::ios::app) << text; }
  static void crash(const std::string& name) {
    const auto text = rfc3339(wall_time()) + " box systemd[1]: " + name + ".service: ";
    write(text + "Main process exited, code=exited, status=1/FAILURE\n" + text +
          "Scheduled restart job, restart counter is at 1.\n");
  }

  bool out_of_memory = false;
  LogCheck check{
      "crashloop", {.files = {path()}}, true, [this](const Causes&) {
        if (out_of_memory) throw std::bad_alloc();
        return detect_loops({.restarts = 1, .output = [](const OutputQuery&) { return OwnOutput{}; }});
      }};
};

std::set<std::string> failing_in(LogReader& reader, const LoopCheck& loop) {
  std::set<std::string> failing;
  do {
    reader.read(loop.check, {.now = wall_time(), .timeout = 10s});
    for (const Observation& observation : reader.result.observations) {
      if (observation.verdict == Verdict::failing) failing.insert(observation.instance);
    }
  } while (reader.result.more);
  return failing;
}

// What is stored once `bot` is failing.
std::string checkpoint_of_a_loop(const LoopCheck& check) {
  LogReader reader("", true);
  failing_in(reader, check);
  LoopCheck::crash("bot");
  REQUIRE(failing_in(reader, check) == std::set<std::string>{"bot.service"});
  REQUIRE(reader.result.urgent);
  return reader.result.checkpoint.value();
}

}  // namespace

TEST_CASE("a read that throws is blind, pauses for longer each time, and loses nothing") {
  LoopCheck check;
  LogReader reader(checkpoint_of_a_loop(check), true);
  check.out_of_memory = true;
  reader.forget({"bot.service"}, false);
  LoopCheck::crash("web");
  for (const Duration pause : {1s, 2s, 4s, 8s, 16s, 30s, 30s}) {
    CHECK(failing_in(reader, check).empty());
    CHECK(reader.result.blind == std::bad_alloc().what());
    CHECK(!reader.result.checkpoint);
    CHECK(reader.next_poll == pause);
  }
  check.out_of_memory = false;
  CHECK(failing_in(reader, check) == std::set<std::string>{"web.service"});
  CHECK(!reader.result.blind);
}

TEST_CASE("what is forgotten while a read hangs is stored without that read") {
  const LoopCheck check;
  const auto stored = checkpoint_of_a_loop(check);
  LoopCheck::crash("web");
  LogReader reader(LogReader::with_forgotten(stored, {"bot.service"}), true);
  CHECK(failing_in(reader, check) == std::set<std::string>{"web.service"});
}
