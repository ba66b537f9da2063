#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "barkonce/detect/block.hpp"
#include "barkonce/detect/causes.hpp"

namespace barkonce {

// What a whole input held about one subject, for `replay`.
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

// Turns lines into observations, in the lines' own time. The daemon, `once` and `replay` all use these.
class Detector {
 public:
  virtual ~Detector() = default;

  virtual void read(const Block& block) = 0;

  // Call when all has been read. Adds the state at `now` of the subjects that were heard of since the
  // last call and, unless `open` is unset because some log cannot be read, of those in it or failing.
  virtual void conclude(Time now, const std::optional<std::vector<std::string>>& open) = 0;
  virtual void forget(const std::string& instance) = 0;  // What has been read of it no longer counts.
  virtual void shift(Duration /*step*/) {}  // The wall clock jumped: every time that it holds moves as far.
  virtual std::vector<Observation> take() = 0;
  virtual std::optional<Time> next_change() const = 0;  // When a failing subject is ok if nothing is written.

  virtual Duration horizon() const = 0;  // No line older than this bears on the present.

  virtual bool changed() const = 0;  // Since `save`.
  virtual std::string save() = 0;
  virtual void restore(std::string_view saved) = 0;

  virtual std::vector<Tally> tallies() const = 0;
  virtual bool recognised() const { return true; }  // Whether any line was of a kind that it understands.
  virtual std::optional<std::string> overflow() const { return std::nullopt; }  // What it has no room for.
};

struct MatchSettings {
  std::string name;  // The check's.
  std::vector<std::string> patterns;
  std::vector<std::string> ignore;
  std::vector<std::string> clear_patterns;
  std::size_t count = 1;
  Duration window = 10min;
  Causes causes;
};

std::unique_ptr<Detector> detect_matches(MatchSettings settings);
bool splits_by_instance(const std::vector<std::string>& patterns);

// Where a service's own output may be, when it is not in the supervisor's log.
struct OutputQuery {
  std::string_view service;
  std::string_view source;    // The supervisor's log.
  std::string_view habitual;  // A glob from that log's folder, where the supervisor keeps output by default.
  std::optional<Time> since;  // When the run began.
};

struct OwnOutput {
  std::string text;  // Since the run before, as far as that can be told.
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
  Causes causes;
};

std::unique_ptr<Detector> detect_loops(LoopSettings settings);
bool names_service(const std::string& glob, const std::string& service);  // `.service` may be left out.

}  // namespace barkonce
