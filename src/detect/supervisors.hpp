#pragma once

#include <span>
#include <string_view>

#include "barkonce/model/time.hpp"

namespace barkonce::detect {

// What a supervisor's line means. `Lifecycle::apply` has the effect of each kind.
enum class EventKind : std::uint8_t {
  started,   // It counts as a restart if it follows a crash and the supervisor does not log restarts.
  launched,  // A user or a schedule asked for this start, so it is never a restart.
  stopped,   // A stop was requested, so the exit that follows is not a crash.
  exited,
  ended,        // It counts as an exit unless another line has just reported that exit.
  restarted,    // The supervisor restarts the service by itself.
  restart_due,  // The same, but a `restarted` line may follow for the same restart.
  respawned,    // One line reports an exit and its restart.
  gave_up,
  backing_off,  // The supervisor waits longer before each restart, and logs that repeatedly.
  kept_alive,   // Each exit of the service is followed by a restart, which may not be logged.
  note,         // The line changes no state, but it may give the cause.
  listed,       // Docker's socket reports this container, so dockerd's log is ignored for it.
  booted,       // The supervisor itself has started.
};

// A pattern is matched from the start of a message. Its groups, all optional, are:
//   name    the service; `space` and `pod` go before it
//   label   a description that stands for the name
//   id      a container, pod or process, which a line with no name may give alone
//   worker  which of a service's containers, where each run has a new id
//   times   how many restarts it stands for, within the last `seconds`
//   code    the exit status
//   signal  a number or a name
struct MessagePattern {
  EventKind kind;
  const char* pattern;
  bool gives_cause = false;
};

// How a service's output is distinguished from other lines in the supervisor's log.
enum class OutputStyle : std::uint8_t {
  by_identifier,  // It has its own syslog identifier and process id.
  shared,         // It is mixed with the supervisor's lines, without a tag.
  by_worker,      // It is mixed with them, and each line has a worker's process id.
  by_id,          // It has the id of its container or process.
};

struct Supervisor {
  std::string_view name;
  std::span<const MessagePattern> messages;  // The first pattern that matches a line wins.
  OutputStyle output;
  std::string_view service;     // The name of the service, if the lines give none.
  const char* identifier = "";  // A pattern for the supervisor's syslog identifier; empty for any.
  const char* own_prefix = "";  // A pattern that begins each of its own lines, for `shared` output.
  // A start within this time of an exit is a restart. They are zero if the supervisor logs its restarts.
  Duration after_success{};
  Duration after_failure{};
  Duration ramp_up{};               // How long it takes to start its first workers.
  bool logs_stops = false;          // If so, a service that crashes and is not mentioned again is down.
  std::string_view default_output;  // A glob, relative to the log's folder; see logs/outputs.cpp.
  // Commands for the user. They may contain {name}, {user}, {space}, {pod} and {log}.
  std::string_view inspect_command;
  std::string_view start_command;
};

std::span<const Supervisor> supervisors();

// Stands for whatever restarts a service whose starts `restart_pattern` finds.
const Supervisor& unseen_supervisor();

}  // namespace barkonce::detect
