#pragma once

#include <functional>
#include <memory>

#include "barkonce/config/section.hpp"
#include "barkonce/detect/causes.hpp"
#include "barkonce/model/observation.hpp"
#include "barkonce/system/io_services.hpp"

namespace barkonce {

// What one run of a check found.
struct CheckResult {
  // They are in time order. The time between two observations counts only if their verdicts agree, so a check
  // that reads the past reports both ends of each interval. Each run ends with the present state of its
  // instances. An open instance that is left out counts as ok, unless `blind` or `more` is set.
  std::vector<Observation> observations;
  // Why the check could not observe everything. Open instances that are left out become unknown.
  std::optional<std::string> blind;
  // What the check had to skip, because it is gone or past a limit. This raises `barkonce/gap:CHECK` at once,
  // and does not affect the check's own alerts.
  std::optional<std::string> gap;

  // The state for the next `start`, if it changed. It is committed together with the observations' effects.
  std::optional<std::string> checkpoint;
  bool urgent = false;  // The checkpoint must be committed now, even if no alert has changed.
  bool more = false;    // A backlog remains: run again at once.
};

struct Run {
  Time now;
  Duration timeout;
  std::vector<std::string> open;  // The instances that are pending or ON.
};

// A job's report about itself, from the `report` command or a request to /ping.
struct Ping {
  enum class Kind { success, start, failure };
  Kind kind = Kind::success;
  std::string message;
  std::optional<Finding> finding;  // From `report` and `wrap`, which have already found the cause.
  std::optional<Severity> severity;
};

// Something that would leave a check blind, for `doctor`.
struct Problem {
  std::string problem;
  std::string fix;
};

// All methods are called on the loop. Callbacks keep a check alive through `shared_from_this`.
class Check : public std::enable_shared_from_this<Check> {
 public:
  struct Start {
    IoServices& io;
    std::string checkpoint;  // It is empty at first, and may come from another kind under the same name.
    bool daemon;             // False for `once`, `doctor` and `report`.
    Task wake;               // Asks for a run now, or right after the one that is going. Call it on the loop.
  };
  using Done = std::function<void(CheckResult)>;

  virtual ~Check() = default;

  virtual void explain_with(const Causes&) {}  // The configuration's cause rules; comes before `start`.
  virtual void start(const Start&) {}
  virtual void stop() {}  // A reload replaced the check, which must drop its watches and timers.

  // Calls `done` once, on the loop; that may be before it returns. Runs never overlap. A run that
  // outlasts its timeout by far makes the check unknown until it ends.
  virtual void run(IoServices& io, const Run& run, Done done) = 0;

  // Whether its alerts are `CHECK/INSTANCE`. If not, `CHECK` is in `status` from the first run on.
  virtual bool has_instances() const { return false; }

  // Whether a late answer is a failure. If barkonce itself stalled meanwhile, the check is run again instead.
  virtual bool has_time_limit() const { return false; }

  // For checks that take pings; a run follows each one.
  virtual bool takes_pings() const { return false; }
  virtual std::string ping_id() const { return {}; }
  virtual void ping(const Ping&, Time) {}

  // A user closed this alert by hand. Returns true if that changes the checkpoint, so that a run must follow.
  virtual bool forget(const std::string& /*instance*/) { return false; }
  // Returns the current checkpoint if it differs from `stored`. It is called after `forget` and `stop`,
  // possibly during a run.
  virtual std::optional<std::string> checkpoint(const std::string& /*stored*/) { return std::nullopt; }

  virtual void clock_stepped(Duration) {}  // The wall clock jumped by this much.
  // May block. `doctor` also runs the check, and reports a `blind` result by itself.
  virtual std::vector<Problem> diagnose() const { return {}; }
};

// Reads `kind` and that kind's settings, and touches nothing else: every command loads every check.
// Null if the kind is unknown, which is recorded in `section`.
std::shared_ptr<Check> make_check(const config::Section& section);

// The top-level `[[cause]]` tables.
std::vector<CauseRule> read_cause_rules(const config::Section& root);

}  // namespace barkonce
