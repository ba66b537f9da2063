#pragma once

#include <span>
#include <string_view>

#include "barkonce/model/time.hpp"

namespace barkonce::detect {

// What a supervisor's line says of a service.
enum class Act : std::uint8_t {
  started,   // It is a restart if it follows an unasked exit and the supervisor does not say so itself.
  launched,  // A start that someone or some schedule asked for.
  stopped,   // Someone asked it to stop, so the exit that follows is no crash.
  exited,
  ended,      // An exit, unless another line has just told of it.
  restarted,  // An unasked restart.
  due,        // The same, in words that a `restarted` line may repeat.
  respawned,  // An exit and its restart in one line.
  gave_up,
  backing_off,  // It waits ever longer between restarts, and keeps saying so.
  kept_alive,   // Each of its exits will be followed by a restart, which may go unlogged.
  remark,       // Only what the line may tell of the cause.
  listed,       // Docker's socket tells of this container, so dockerd's log need not.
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
struct Wording {
  Act act;
  const char* pattern;
  bool telling = false;  // The line may give the cause.
};

// How a service's own lines are told from its neighbours'.
enum class Output : std::uint8_t {
  by_speaker,  // Under its own identifier and process id.
  shared,      // Mixed with the supervisor's lines.
  by_worker,   // Likewise, each under a worker's process id.
  by_id,       // Under its container's or process's id.
};

struct Supervisor {
  std::string_view name;
  std::span<const Wording> wordings;
  Output output;
  std::string_view service;  // The name of what it runs, if its lines give none.
  const char* speaker = "";  // The syslog identifiers that it may have; empty for any.
  const char* voice = "";    // How all its lines begin, where they mix with a service's.
  // A start this soon after an exit is its own doing. Zero where it logs its restarts as such.
  Duration after_success{};
  Duration after_failure{};
  Duration ramp_up{};       // How long it takes to start its first workers.
  bool logs_stops = false;  // So a service that exits and is not heard of again is down.
  std::string_view
      habitual;           // Where it keeps a service's output, from its log's folder; see logs/outputs.cpp.
  std::string_view look;  // Commands; they may use {name}, {user}, {space}, {pod} and {log}.
  std::string_view start;
};

std::span<const Supervisor> supervisors();

// Stands for whatever restarts a service whose starts `restart_pattern` finds.
const Supervisor& unseen_supervisor();

}  // namespace barkonce::detect
