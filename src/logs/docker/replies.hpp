#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "cursor.hpp"

// Parsers for the replies of Docker and Podman. A field that a reply lacks keeps its default.
namespace barkonce::logs {

struct Container {
  std::string id;
  std::string name;
  std::string service;  // The Swarm service of which it is a task, if any.
  std::string slot;     // Its replica within that service.
  bool running = true;  // According to the list of containers.

  std::string short_id() const { return id.substr(0, 12); }
  // If there are no globs, every container matches.
  bool matches(const std::vector<std::string>& globs) const;
};

// A truncated list gives its complete entries.
std::vector<Container> read_containers(std::string_view list);

struct DockerEvent {
  Nanos at = 0;
  std::string action;  // Docker's name for it. It is empty unless the event is about a container.
  Container container;
  std::string exit_code;
  std::string signal;
  bool out_of_memory = false;
};

std::optional<DockerEvent> read_docker_event(std::string_view line);

struct Inspection {
  bool found = false;
  bool no_policy = false;
  bool on_failure = false;
  std::int64_t most_restarts = 0;
  std::optional<std::int64_t> restarts;  // Restarts by its policy since it was last started on request.
  bool down = false;                     // It does not run, and no restart is planned.
  bool restarting = false;
  bool out_of_memory = false;
  int exit_code = 0;
  bool rotates_log = false;
  std::string error;  // Why it could not be started.
  Nanos created = 0;
  Nanos started = 0;
  Nanos finished = 0;

  bool out_of_tries() const { return down && on_failure && most_restarts > 0 && restarts >= most_restarts; }
  bool crashed() const;  // Whether its exit status differs from those of a requested stop.
};

Inspection read_inspection(std::string_view response);

// Receives a line and the container that wrote it. The container is empty for a line that barkonce made up.
using LineVisitor = std::function<void(const Container&, Nanos at, std::string_view line)>;

// Parses the reply to `/containers/ID/logs?timestamps=1`, which has frames unless the container has a
// terminal.
class OutputParser {
 public:
  using Visit = std::function<void(Nanos at, std::string_view line)>;  // `at` is 0 without a timestamp.

  void consume(std::string& bytes, const Visit& visit);  // May leave the start of a frame in `bytes`.

 private:
  void add(std::size_t stream, std::string_view text, bool stamped, const Visit& visit);

  std::array<std::string, 2> unfinished_;
  std::size_t stream_ = 0;
  std::size_t frame_left_ = 0;
};

}  // namespace barkonce::logs
