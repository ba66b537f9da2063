#include "failure_interval.hpp"

namespace barkonce::detect {

void FailureInterval::begin(Time at, bool backlog, const Emit& emit) {
  if (last_reported && !backlog) observe(Verdict::ok, at, emit);
  failing = true;
  unreported = backlog;
  since = at;
  if (!unreported) observe(Verdict::failing, at, emit);
}

void FailureInterval::end(Time at, const Emit& emit) {
  if (!unreported) {
    observe(Verdict::failing, at, emit);
    observe(Verdict::ok, at, emit);
  }
  forget();
}

void FailureInterval::report(Time at, const Emit& emit) {
  if (std::exchange(unreported, false)) observe(Verdict::failing, since, emit);
  observe(failing ? Verdict::failing : Verdict::ok, at, emit);
}

void FailureInterval::shift(Duration step) {
  since += step;
  if (until) *until += step;
  if (last_reported) *last_reported += step;
}

void FailureInterval::observe(Verdict verdict, Time at, const Emit& emit) {
  last_reported = at;
  emit(verdict, at);
}

Duration span_of(Time first, Time last) {
  return std::max<Duration>(std::chrono::round<std::chrono::seconds>(last - first), 1s);
}

}  // namespace barkonce::detect
