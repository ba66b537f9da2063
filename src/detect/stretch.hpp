#pragma once

#include <algorithm>
#include <functional>

#include "barkonce/detect/causes.hpp"
#include "barkonce/model/json.hpp"

namespace barkonce::detect {

// A cause with its advice, as it is remembered.
struct Reason {
  CauseClass kind = CauseClass::unknown;
  std::string line;
  std::string advice;

  Reason() = default;
  explicit Reason(Diagnosis found)
      : kind(found.cause.kind), line(std::move(found.cause.line)), advice(std::move(found.advice)) {}
  bool classed() const { return kind != CauseClass::unknown; }
  Cause cause() const { return {kind, line}; }
};
BARKONCE_STORED(Reason, kind, line, advice)

// One subject's time of failing. However many lines it holds, the engine hears of its two ends only.
struct Stretch {
  using Say = std::function<void(Verdict, Time)>;

  bool failing = false;
  bool unsaid = false;  // It began before barkonce first saw the log: it matters only if it is not over.
  Time since;
  std::optional<Time> until;  // Unset: silence does not end it.
  std::optional<Time> said;   // When the latest observation was of.

  bool over_by(Time at) const { return failing && until && *until <= at; }

  void begin(Time at, bool backlog, const Say& say);
  void end(Time at, const Say& say);
  void repeat(Time at, const Say& say);  // What is so at `at`.
  void forget() { failing = unsaid = false; }
  void shift(Duration step);  // The wall clock jumped.

 private:
  void tell(Verdict verdict, Time at, const Say& say);
};
BARKONCE_STORED(Stretch, failing, unsaid, since, until, said)

// When the first of a map of subjects is ok, if nothing more is written.
template <class Subjects>
std::optional<Time> soonest_end(const Subjects& subjects) {
  std::optional<Time> soonest;
  for (const auto& [instance, subject] : subjects) {
    const auto& until = subject.stretch.until;
    if (subject.stretch.failing && until) soonest = std::min(soonest.value_or(*until), *until);
  }
  return soonest;
}

// The span of a burst, for a summary: whole seconds, and at least one.
Duration span_of(Time first, Time last);

}  // namespace barkonce::detect
