#pragma once

#include <map>

#include "docker_api.hpp"
#include "docker_containers.hpp"
#include "docker_output.hpp"

namespace barkonce::logs {

// What is remembered of one container.
struct ContainerRecord {
  std::string name;
  std::string service;
  std::optional<std::int64_t> restarts;  // Its RestartCount when it was last asked about.
  bool supervised = false;               // It runs or is about to, and something would restart it.
  bool asked = false;                    // To stop, in this run.
  bool unhealthy = false;
  bool given_up = false;
  Nanos died = 0;  // Unasked, if a restart by its policy may yet follow.

  // Not stored.
  Nanos quoted = 0;      // Its output has been given up to here.
  Duration next_look{};  // By steady time.
};
BARKONCE_STORED(ContainerRecord, name, service, restarts, supervised, asked, unhealthy, given_up, died)

// Puts the starts and exits of containers into the words that detect/supervisors.cpp reads.
class DockerRuns {
 public:
  using Records = std::map<std::string, ContainerRecord>;  // By id.
  // The container is the one that wrote the line, or is empty for our own words.
  using Visit = std::function<void(const Container&, Nanos at, std::string_view line)>;

  // With `quotes`, each exit comes with the last output before it.
  DockerRuns(DockerApi& api, Records& records, bool quotes, Visit visit)
      : api_(api), records_(records), quotes_(quotes), visit_(std::move(visit)) {}

  void take(const DockerEvent& event);
  void pass_over(const DockerEvent& event);  // Of a container that is not watched, though it may be later.
  // Says which containers Docker has given up on, which no event does. True if that is still open for some.
  bool settle();

  void say(const Container& container, Nanos at, std::string_view words);
  // Gives, as if written just before `at`, what the container wrote before its latest exit.
  void quote_latest(const Container& container, Nanos at);

  const Inspection& inspect(const std::string& id);
  void forget_answers();  // Call when more events have come, which they may be older than.

 private:
  using Lines = std::vector<std::pair<Nanos, std::string>>;

  void start(const Container& container, Nanos at);
  void die(const DockerEvent& event);
  void quote(const Container& container, Nanos exit);
  const Lines& tail(const Container& container);

  DockerApi& api_;
  Records& records_;
  bool quotes_;
  Visit visit_;
  std::map<std::string, Inspection> inspections_;
  std::string tail_id_;
  Lines tail_;
};

}  // namespace barkonce::logs
