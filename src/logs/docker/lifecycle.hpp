#pragma once

#include <map>

#include "api.hpp"

namespace barkonce::logs {

// The state of one container. The names of the saved members are keys in the checkpoint.
struct ContainerRecord {
  std::string name;
  std::string service;
  std::optional<std::int64_t> restarts;  // Its RestartCount when it was last inspected.
  bool supervised = false;               // It runs or is about to, and something would restart it.
  bool asked = false;                    // It was asked to stop in this run.
  bool unhealthy = false;
  bool given_up = false;
  Nanos died = 0;  // The time of an unrequested exit, while a restart by its policy may still follow.

  // These members are not saved.
  Nanos output_until = 0;      // Its output has been passed on up to this time.
  Duration next_inspection{};  // This is a steady time.
};
BARKONCE_STORED(ContainerRecord, name, service, restarts, supervised, asked, unhealthy, given_up, died)

// Turns the starts and exits of containers into the log lines that the Docker rules in `detect` parse.
class ContainerLifecycle {
 public:
  using Records = std::map<std::string, ContainerRecord>;  // By id.

  // With `with_output`, each exit is preceded by the container's last output.
  ContainerLifecycle(DockerApi& api, Records& records, bool with_output, LineVisitor visit)
      : api_(api), records_(records), with_output_(with_output), visit_(std::move(visit)) {}

  void consume(const DockerEvent& event);
  // Tracks a container that is not watched, but may be later.
  void track_unwatched(const DockerEvent& event);
  // Reports the containers that Docker has given up on, for which there is no event. Returns true if it must
  // be called again soon.
  bool report_given_up();

  void emit(const Container& container, Nanos at, std::string_view message);
  // Passes on the container's output from before its latest exit, as if it was written just before `at`.
  void emit_latest_output(const Container& container, Nanos at);

  const Inspection& inspect(const std::string& id);
  void clear_cache();  // Call it when more events have arrived, since the cached replies may be older.

 private:
  using Lines = std::vector<std::pair<Nanos, std::string>>;

  void start(const Container& container, Nanos at);
  void die(const DockerEvent& event);
  void emit_output(const Container& container, Nanos exit);
  const Lines& tail(const Container& container);

  DockerApi& api_;
  Records& records_;
  bool with_output_;
  LineVisitor visit_;
  std::map<std::string, Inspection> inspections_;
  std::string tail_id_;
  Lines tail_;
};

}  // namespace barkonce::logs
