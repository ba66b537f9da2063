#pragma once

#include <map>

#include "barkonce/detect/detector.hpp"
#include "failure_interval.hpp"
#include "line_history.hpp"

namespace barkonce::detect {

// How one run ended, and why.
struct Crash {
  Time at;
  std::optional<int> status;
  bool by_signal = false;
  std::string exit_line;  // The supervisor's line about the exit.
  Reason reason;
  bool sure = false;          // The reason cannot come from another program's output.
  bool out_of_reach = false;  // The run's last output may lie before the lines that were searched.
};
BARKONCE_STORED(Crash, at, status, by_signal, exit_line, reason, sure, out_of_reach)

// The hashes of the log's name and of the line identify a copy of the same restart in another log.
struct Restart {
  Time at;
  std::size_t log = 0;
  std::size_t line = 0;
};
BARKONCE_STORED(Restart, at, log, line)

// The state of one supervised service. Lifecycle makes the transitions.
struct Service {
  std::string instance;  // Its key in the registry and in alerts: the name, or `NAME on HOST`.
  std::string name;
  std::string supervisor;
  std::string origin;
  std::string label;
  std::string id;
  std::string source;
  bool user = false;

  std::map<std::string, Crash> pending_exits;  // By worker, the exits that no restart has followed yet.
  std::map<std::string, Time> stop_requests;   // By worker.
  bool restart_due = false;                    // The latest event was `restart_due`.
  bool kept_alive = false;
  bool gave_up = false;
  bool backing_off = false;
  std::optional<Time> last_crash;
  std::optional<Time> last_start;
  Time last_seen;

  std::vector<Restart> restarts;  // The latest few, in order.
  std::vector<Crash> crashes;     // The latest few, in order.
  std::int64_t count = 0;         // The number of restarts in this loop.
  Time began;                     // The time of the first of them.
  Duration recovery_time{};       // How long the service must run for the loop to be over.
  FailureInterval failure;

  // The rest is not stored in a checkpoint.
  std::optional<LogPosition> start;
  std::optional<LogPosition> end;
  std::optional<LogPosition> previous_end;
  std::optional<Reason> note;  // The cause that the supervisor gave for this run.
  Time noted_at;
  bool started = false;  // A start was logged since the last restart.
  bool updated = false;  // It has had an event that the next `conclude` must report.
  bool has_failed = false;
  Tally tally;

  // Adds a restart, and returns whether it begins or continues a loop.
  bool count_restart(Restart restart, const LoopSettings& settings);
  bool has_counted(const Restart& restart) const;  // Whether another log has already reported it.
  void count_give_up(Time at, const LoopSettings& settings);
  void forget_loop();
  void add_crash(Crash crash);
  void shift(Duration step);

  bool worth_storing() const;
  bool may_be_looping(Time now, const LoopSettings& settings) const;  // If not, dropping it loses no count.
  const Crash* likeliest_crash() const;  // The crash that best explains the loop, or null.
  Finding finding() const;
  ServiceRuns runs() const;
};
BARKONCE_STORED_AS(Service, (name, "name"), (supervisor, "supervisor"), (origin, "origin"), (label, "label"),
                   (id, "id"), (source, "source"), (user, "user"), (pending_exits, "exited"),
                   (stop_requests, "asked"), (restart_due, "due"), (kept_alive, "kept_alive"),
                   (gave_up, "gave_up"), (backing_off, "backing_off"), (last_crash, "last_crash"),
                   (last_start, "last_start"), (last_seen, "last_heard"), (restarts, "restarts"),
                   (crashes, "crashes"), (count, "count"), (began, "began"), (recovery_time, "calm"),
                   (failure, "stretch"))

}  // namespace barkonce::detect
