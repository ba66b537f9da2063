#pragma once

#include <optional>
#include <vector>

#include "docker_time.hpp"

// What Docker and Podman say of containers. Whatever they leave out is empty.
namespace barkonce::logs {

struct Container {
  std::string id;
  std::string name;
  std::string service;  // In a Swarm: the service that it is a task of,
  std::string slot;     // and which of its replicas.
  bool running = true;  // As far as the list says.

  std::string short_id() const { return id.substr(0, 12); }
  bool matches(const std::vector<std::string>& globs) const;  // With none, all do.
};

std::vector<Container> read_containers(std::string_view list);  // Of a list that was cut, the whole entries.

struct DockerEvent {
  Nanos at = 0;
  std::string action;  // In Docker's words; empty unless it is about a container.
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
  std::optional<std::int64_t> restarts;  // By its policy, since it was last started on request.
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
  bool crashed() const;  // Its exit is not one that a request to stop leads to.
};

Inspection read_inspection(std::string_view reply);

}  // namespace barkonce::logs
