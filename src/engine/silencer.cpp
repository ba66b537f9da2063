#include "barkonce/engine/silencer.hpp"

#include <fmt/format.h>

namespace barkonce {
namespace {

std::string switch_note(const Silence& silence) {
  if (!silence.active(silence.updated)) return fmt::format("The silence {} was lifted.", silence.id);
  return fmt::format("Silenced for {} by {}.", human_duration(silence.ends - silence.updated), silence.who);
}

}  // namespace

Silencer::Silencer(std::vector<Silence> saved, Time now) {
  for (Silence& silence : saved) {
    // A silence that was set in the future dates from before the clock went back. It keeps its length.
    if (const auto ahead = silence.updated - now; ahead > 0ms) {
      silence.shift(-ahead);
      changes_.saved.push_back(silence);
    }
    index_.set(silence);
  }
}

void Silencer::set(Silence silence, Time now, Duration review_after) {
  silence.updated = now;
  const Silence* old = index_.find(silence.id);
  const bool switched = silence.active(now) != (old != nullptr && old->active(now));
  changes_.saved.push_back(silence);
  index_.set(silence);

  if (!recent_) recent_ = Recent{.due = now + review_after};
  recent_->silences.set(silence);
  if (switched && recent_->switched.erase(silence.id) == 0) recent_->switched.insert(silence.id);
}

void Silencer::forget_ended(Time by) {
  std::ranges::move(index_.forget_ended(by), std::back_inserter(changes_.deleted));
}

void Silencer::shift(Duration step) {
  index_.shift(step);
  for (const auto& [id, silence] : index_.by_id()) changes_.saved.push_back(silence);
  if (recent_) recent_->due += step;
}

std::vector<Silencer::Affected> Silencer::review(const AlertTable& alerts, Time now) {
  std::vector<Affected> affected;
  if (!recent_ || now < recent_->due) return affected;
  for (const Alert& alert : alerts.open()) {
    const Silence* silence = recent_->silences.longest(alert.key, alert.labels(), std::nullopt);
    if (silence == nullptr) continue;
    const bool switched = alert.state.on && recent_->switched.contains(silence->id);
    affected.push_back({&alert, switched ? switch_note(*silence) : ""});
  }
  recent_.reset();
  return affected;
}

}  // namespace barkonce
