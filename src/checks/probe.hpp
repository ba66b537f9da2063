#pragma once

#include <re2/re2.h>

#include "threshold.hpp"

namespace barkonce {

// The base of checks that observe the present state. It keeps `thresholds_` in the checkpoint, and applies
// the user's cause rules to each failing observation.
class Probe : public Check {
 public:
  void explain_with(const Causes& causes) final { causes_ = causes; }
  void start(const Start& start) override { thresholds_.restore(start.checkpoint); }
  void run(IoServices& io, const Run& run, Done done) final;

 protected:
  virtual void probe(IoServices& io, const Run& run, Done done) = 0;  // It has the contract of `run`.

  // Does `work` on another thread. Runs never overlap, so it needs no lock.
  void offload(IoServices& io, std::function<CheckResult()> work, Done done);

  Causes causes_;
  ThresholdState thresholds_;
};

// A probe that may block. `inspect` runs on a worker thread, and must not throw.
class BlockingProbe : public Probe {
 protected:
  virtual CheckResult inspect(const Run& run) = 0;

 private:
  void probe(IoServices& io, const Run& run, Done done) final {
    offload(
        io, [this, run] { return inspect(run); }, std::move(done));
  }
};

// A critical level has the check's own severity.
Observation observed(Level level, Finding finding, std::string instance = {});
CheckResult result_of(Level level, Finding finding);  // For a check without instances.

// The result of an exchange that got no reply. A failure on barkonce's own side makes the check blind.
CheckResult connection_failure(const Reply& reply, const std::string& target);

// Returns null if `key` is absent or is not a valid pattern. The latter is recorded in `section`.
std::unique_ptr<const RE2> read_pattern(const config::Section& section, std::string_view key);

}  // namespace barkonce
