#include <catch2/catch.hpp>
#include <csignal>

#include "barkonce/system/io_services.hpp"
#include "barkonce/system/processes.hpp"

using namespace barkonce;

namespace {

Exit execute_and_wait(Command command) {
  IoServices io;
  Exit result;
  io.execute(std::move(command), [&](Exit exit) {
    result = std::move(exit);
    io.loop().stop();
  });
  io.loop().run();
  return result;
}

}  // namespace

TEST_CASE("a command's status and its two streams are kept apart") {
  const Exit exit = execute_and_wait({.arguments = {"sh", "-c", "echo $WORD; pwd >&2; exit 3"},
                                      .environment = {{"WORD", "out"}},
                                      .directory = "/"});
  CHECK(exit.status == 3);
  CHECK(exit.signal == 0);
  CHECK(exit.output == "out\n");
  CHECK(exit.errors == "/\n");
}

TEST_CASE("a command that dies of a signal reports it") {
  const Exit exit = execute_and_wait({.arguments = {"sh", "-c", "kill -TERM $$"}});
  CHECK(exit.signal == 15);
  CHECK(exit.status == 143);
  CHECK_FALSE(exit.timed_out);
}

TEST_CASE("a missing program is a launch error") {
  const Exit exit = execute_and_wait({.arguments = {"/nonexistent"}});
  CHECK(exit.launch_error == "cannot run /nonexistent: No such file or directory");
  CHECK(exit.status == 127);
}

TEST_CASE("input larger than a pipe does not deadlock, and long output keeps both ends") {
  std::string input = "first\n";
  for (int i = 0; i < 200'000; ++i) input += "middle\n";
  const Exit exit = execute_and_wait({.arguments = {"cat"}, .input = input + "last\n"});
  CHECK(exit.succeeded());
  CHECK(exit.output.size() < 66'000);
  CHECK(exit.output.starts_with("first\n"));
  CHECK(exit.output.find("middle\n\n…\n\nmiddle\n") != std::string::npos);
  CHECK(exit.output.ends_with("last\n"));
}

TEST_CASE("a command need not read its input") {
  CHECK(execute_and_wait({.arguments = {"true"}, .input = std::string(1 << 20, 'x')}).succeeded());
}

TEST_CASE("a background process that keeps the output open is not waited for") {
  const Exit exit = execute_and_wait({.arguments = {"sh", "-c", "tail -f /dev/null & echo $!"}});
  REQUIRE(exit.succeeded());
  CHECK(kill(std::stoi(exit.output), SIGKILL) == 0);
}

TEST_CASE("a timeout kills a descendant that ignores SIGTERM and has left the process group") {
  const Exit exit =
      execute_and_wait({.arguments = {"sh", "-c", "trap '' TERM; setsid tail -f /dev/null & echo $!; wait"},
                        .timeout = 500ms});
  CHECK(exit.timed_out);
  CHECK(exit.status == 137);
  const auto descendant = find_process(std::stoi(exit.output));
  CHECK((!descendant || descendant->zombie));
}
