#include "stretch.hpp"

#include <algorithm>

namespace barkonce::detect {

void Stretch::begin(Time at, bool backlog, const Say& say) {
  if (said && !backlog) tell(Verdict::ok, at, say);
  failing = true;
  unsaid = backlog;
  since = at;
  if (!unsaid) tell(Verdict::failing, at, say);
}

void Stretch::end(Time at, const Say& say) {
  if (!unsaid) {
    tell(Verdict::failing, at, say);
    tell(Verdict::ok, at, say);
  }
  forget();
}

void Stretch::repeat(Time at, const Say& say) {
  if (std::exchange(unsaid, false)) tell(Verdict::failing, since, say);
  tell(failing ? Verdict::failing : Verdict::ok, at, say);
}

void Stretch::shift(Duration step) {
  since += step;
  if (until) *until += step;
  if (said) *said += step;
}

void Stretch::tell(Verdict verdict, Time at, const Say& say) {
  said = at;
  say(verdict, at);
}

Duration span_of(Time first, Time last) {
  return std::max<Duration>(std::chrono::round<std::chrono::seconds>(last - first), 1s);
}

}  // namespace barkonce::detect
