#pragma once

#include "barkonce/engine/inhibitor.hpp"
#include "barkonce/engine/silence_index.hpp"

namespace barkonce {

struct Suppression {
  SuppressionKind kind;
  std::string by;             // The silence's id, the window's name or the parent's key. Empty for an ack.
  std::optional<Time> until;  // Set if the end is known. The engine reviews the alert then.
};

// Decides whether an alert may notify. It only reads what it is given, which must outlive it.
class Suppressor {
 public:
  Suppressor(const RuleSet& rules, const SilenceIndex& silences, const Inhibitor& inhibitor)
      : rules_(rules), silences_(silences), inhibitor_(inhibitor) {}

  // A silence or a maintenance window mutes an alert, and this is whichever lasts longest. A muted alert
  // gets no actions either, and its recovery is quiet.
  std::optional<Suppression> muted(const Alert& alert, Time now) const;
  // The first that applies of: being muted, a parent that is ON, and an acknowledgement.
  std::optional<Suppression> suppression(const Alert& alert, Time now) const;
  // The same for a failure at an earlier time, which has ended since.
  std::optional<Suppression> past_suppression(const Alert& alert, Time at) const;

 private:
  const RuleSet& rules_;
  const SilenceIndex& silences_;
  const Inhibitor& inhibitor_;
};

}  // namespace barkonce
