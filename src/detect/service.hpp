#pragma once

#include <map>

#include "barkonce/detect/detector.hpp"
#include "evidence.hpp"
#include "stretch.hpp"

namespace barkonce::detect {

// How one run ended, and why.
struct Crash {
  Time at;
  std::optional<int> status;
  bool by_signal = false;
  std::string exit_line;  // The supervisor's.
  Reason reason;
  bool sure = false;          // The cause cannot be a neighbour's.
  bool out_of_reach = false;  // Its last output may lie before the lines that were searched.
};
BARKONCE_STORED(Crash, at, status, by_signal, exit_line, reason, sure, out_of_reach)

struct Restart {
  Time at;
  std::size_t log = 0;   // Hashes of the log and the line that told of it,
  std::size_t line = 0;  // by which its copy in another log is known.
};
BARKONCE_STORED(Restart, at, log, line)

// All that is known of one supervised service.
struct Service {
  std::string name;
  std::string supervisor;
  std::string origin;
  std::string label;
  std::string id;
  std::string source;
  bool user = false;

  std::map<std::string, Crash> exited;  // By worker: exits that no restart has followed yet.
  std::map<std::string, Time> asked;    // By worker: requests to stop.
  bool due = false;
  bool kept_alive = false;
  bool gave_up = false;
  bool backing_off = false;
  std::optional<Time> last_crash;
  std::optional<Time> last_start;
  Time last_heard;

  std::vector<Restart> restarts;  // The latest few, in order.
  std::vector<Crash> crashes;     // Likewise.
  std::int64_t count = 0;         // Restarts in this loop,
  Time began;                     // and the first of them.
  Duration calm{};                // How long it must run for the loop to be over.
  Stretch stretch;

  // Not stored: these refer to lines that only this process has at hand.
  std::optional<Point> start;
  std::optional<Point> end;
  std::optional<Point> end_before;
  std::optional<Reason> remark;  // What the supervisor has said of this run.
  Time remarked_at;
  bool started = false;  // Since its last restart.
  bool heard = false;
  bool has_failed = false;
  Tally tally;

  // Adds a restart. If that makes a loop, or continues one, `calm` is set and the result is true.
  bool count_restart(Restart restart, const LoopSettings& settings);
  bool has_counted(const Restart& restart) const;
  void count_surrender(Time at, const LoopSettings& settings);
  void forget_loop();
  void add_crash(Crash crash);
  void shift(Duration step);

  bool worth_storing() const;
  bool may_be_looping(Time now, const LoopSettings& settings) const;  // If not, forgetting it loses no count.
  const Crash* likeliest_crash() const;
  Finding finding() const;
  ServiceRuns runs() const;
};
BARKONCE_STORED(Service, name, supervisor, origin, label, id, source, user, exited, asked, due, kept_alive,
                gave_up, backing_off, last_crash, last_start, last_heard, restarts, crashes, count, began,
                calm, stretch)

}  // namespace barkonce::detect
