#pragma once

#include <algorithm>
#include <functional>

#include "barkonce/detect/causes.hpp"
#include "barkonce/model/json.hpp"

namespace barkonce::detect {

// A diagnosis in the form in which a checkpoint stores it.
struct Reason {
  CauseClass kind = CauseClass::unknown;
  std::string line;
  std::string advice;

  Reason() = default;
  explicit Reason(Diagnosis found)
      : kind(found.cause.kind), line(std::move(found.cause.line)), advice(std::move(found.advice)) {}
  bool has_class() const { return kind != CauseClass::unknown; }
  Cause cause() const { return {kind, line}; }
};
BARKONCE_STORED(Reason, kind, line, advice)

// The time for which one instance is failing. The engine counts the time between two observations only if
// their verdicts agree, so each change is emitted as the old verdict and then the new one, at the same time.
struct FailureInterval {
  using Emit = std::function<void(Verdict, Time)>;

  bool failing = false;
  // The failure began in a backlog. Nothing is emitted for it unless `report` is called before `end`.
  bool unreported = false;
  Time since;
  std::optional<Time> until;  // If it is unset, only a later line can end the failure.
  std::optional<Time> last_reported;

  bool over_by(Time at) const { return failing && until && *until <= at; }

  void begin(Time at, bool backlog, const Emit& emit);
  void end(Time at, const Emit& emit);
  void report(Time at, const Emit& emit);  // Emits the current verdict.
  void forget() { failing = unreported = false; }
  void shift(Duration step);

 private:
  void observe(Verdict verdict, Time at, const Emit& emit);
};
BARKONCE_STORED_AS(FailureInterval, (failing, "failing"), (unreported, "unsaid"), (since, "since"),
                   (until, "until"), (last_reported, "said"))

// Returns when the first failure in a map of instances ends, if nothing more is logged.
template <class Instances>
std::optional<Time> soonest_end(const Instances& instances) {
  std::optional<Time> soonest;
  for (const auto& [name, state] : instances) {
    const auto& until = state.failure.until;
    if (state.failure.failing && until) soonest = std::min(soonest.value_or(*until), *until);
  }
  return soonest;
}

// Returns the length of a burst for a summary: whole seconds, and at least one.
Duration span_of(Time first, Time last);

}  // namespace barkonce::detect
