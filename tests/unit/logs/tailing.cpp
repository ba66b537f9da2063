#include <unistd.h>

#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>

#include "barkonce/logs/source.hpp"
#include "barkonce/system/loop.hpp"

using namespace barkonce;

TEST_CASE("a file that is truncated and regrows between two reads is read once") {
  const auto path =
      std::filesystem::temp_directory_path() / ("barkonce-" + std::to_string(getpid()) + ".log");
  std::ofstream(path) << "old\n";
  const std::string regrown = "new, and longer\nlast\n";
  std::string read;
  const auto source = logs::follow_files({path}, {});
  for (int polls = 0; polls < 3; ++polls) {
    source->poll(wall_time(), [&](const Block& block) {
      if (read.empty()) std::ofstream(path) << regrown;
      read += block.text;
    });
  }
  std::filesystem::remove(path);
  CHECK(read == "old\n" + regrown);
}
