#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "barkonce/detect/block.hpp"
#include "barkonce/detect/causes.hpp"

namespace barkonce {

// The totals of one instance over a whole input, for `replay`.
struct Tally {
  std::string instance;
  std::string service;
  std::int64_t count = 0;  // Restarts, or matching lines.
  bool gave_up = false;
  Time first;
  Time last;

  void include(Time at) {
    first = count == 0 && !gave_up ? at : std::min(first, at);
    last = std::max(last, at);
  }
};

// Turns lines into observations, which carry the lines' own times. The daemon, `once` and `replay` all use it
// in the same order: `read` each block, `conclude`, then `take`. It reads no clock, and one thread uses it at
// a time.
class Detector {
 public:
  virtual ~Detector() = default;

  virtual void read(const Block& block) = 0;

  // Queues the state at `now` of each instance that had lines since the last call. If `open` is set, it also
  // queues the instances in it and those that are failing. Leave it unset if a log cannot be read.
  virtual void conclude(Time now, const std::optional<std::vector<std::string>>& open) = 0;
  virtual void forget(const std::string& instance) = 0;  // Discards the counts of an instance.
  virtual void shift(Duration step) = 0;  // Moves every stored time after a step of the wall clock.
  virtual std::vector<Observation> take() = 0;
  virtual std::optional<Time> next_change() const = 0;  // When a failure ends if nothing more is logged.

  virtual Duration horizon() const = 0;  // Older lines cannot affect the present state.

  virtual bool changed() const = 0;  // Whether a new checkpoint is needed.
  virtual std::string save() = 0;
  virtual void restore(std::string_view saved) = 0;  // Throws a JSON exception if the checkpoint is damaged.

  virtual std::vector<Tally> tallies() const = 0;
  virtual bool recognised() const { return true; }          // Whether any line had a known format.
  virtual std::optional<std::string> overflow() const = 0;  // Describes what a limit excluded.
};

struct MatchSettings {
  std::string name;  // The check's name.
  std::vector<std::string> patterns;
  std::vector<std::string> ignore;
  std::vector<std::string> clear_patterns;
  std::size_t count = 1;
  Duration window = 10min;
};

std::unique_ptr<Detector> detect_matches(MatchSettings settings, Causes causes = {});
bool splits_by_instance(const std::vector<std::string>& patterns);

// Asks for a service's output file, for supervisors that keep output apart from their own log.
struct OutputQuery {
  std::string_view service;
  std::string_view source;          // The supervisor's log.
  std::string_view default_output;  // The supervisor's default output file, as a glob relative to that log.
  std::optional<Time> since;        // When the run began.
};

struct OwnOutput {
  std::string text;  // The output since the previous run, as far as that is known.
  Time written;
};

struct LoopSettings {
  std::vector<std::string> services;  // Globs; empty for all.
  std::size_t restarts = 3;
  Duration window = 10min;
  std::size_t slow_restarts = 10;
  Duration slow_window = 6h;
  std::vector<std::int64_t> fatal_exits;  // Statuses after which the supervisor leaves a service down.
  std::string restart_pattern;
  std::function<OwnOutput(const OutputQuery&)> output;
};

std::unique_ptr<Detector> detect_loops(LoopSettings settings, Causes causes = {});
bool names_service(const std::string& glob, const std::string& service);  // `.service` may be left out.

}  // namespace barkonce
