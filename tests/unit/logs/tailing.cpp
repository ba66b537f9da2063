#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>

#include "../../../src/logs/files/archive_search.hpp"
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

namespace {

struct Logs {
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("barkonce-logs-" + std::to_string(getpid()));
  const std::string log = folder / "app.log";

  Logs() { std::filesystem::create_directory(folder); }
  ~Logs() { std::filesystem::remove_all(folder); }
  void append(const std::string& text) const { std::ofstream(log, std::ios::app) << text; }
};

void read_all(logs::Source& source, Time now, const logs::Sink& sink) {
  for (bool more = true; more;) more = source.poll(now, sink).more;
}

}  // namespace

TEST_CASE("reading resumes from a checkpoint that version 0.1.0 saved") {
  const Logs logs;
  logs.append("old\nnew\n");
  struct stat status {};
  stat(logs.log.c_str(), &status);
  const auto saved = fmt::format(
      R"({{"departed":[],"files":[{{"active":0,"home":"{0}","id":{{"device":{1},"inode":{2}}},"path":"{0}",)"
      R"("position":{{"backlog":0,"head":{3},"read":4,"skipping":false,"tail":{3},"unfinished":0}},)"
      R"("rotated":false,"undecided":false,"unpacked":0}}],"globs":["{0}"],"newest":1,"vacated":[]}})",
      logs.log, status.st_dev, status.st_ino, 3800583600U);
  std::string read;
  read_all(*logs::follow_files({logs.log}, {saved, false}), wall_time(),
           [&](const Block& block) { read += block.text; });
  CHECK(read == "new\n");
}

TEST_CASE("a line that was stamped just before the clock stepped forward is recent") {
  const Logs logs;
  logs.append("first\n");
  const auto source = logs::follow_files({logs.log}, {});
  read_all(*source, wall_time(), [](const Block&) {});
  logs.append(rfc3339(wall_time()) + " boom\n");
  const Time now = wall_time() + 2h;
  std::optional<Time> at;
  read_all(*source, now, [&](const Block& block) { at = stamp_of(block, block.text); });
  CHECK(at > now - 1min);
}

TEST_CASE("logrotate's own configuration names its folders") {
  const Logs logs;
  std::filesystem::create_directory(logs.folder / "parts");
  std::ofstream(logs.folder / "main") << "# olddir no\nolddir old\ninclude " << logs.folder / "parts" << '\n';
  std::ofstream(logs.folder / "parts/app")
      << "/var/log/app.log {\n\tolddir \"/srv/old logs\"\n\tnoolddir\n}\n";
  CHECK(logs::olddirs_in(logs.folder / "main") == std::set<std::string>{"/srv/old logs", "old"});
}
