#pragma once

#include "barkonce/engine/alert_table.hpp"
#include "barkonce/engine/silence_index.hpp"

namespace barkonce {

// Owns the silences, and knows which of them must be stored. A silence applies as soon as it is set. Finding
// the open alerts that it affects can wait a moment, so that a burst of silences shares one pass over them.
class Silencer {
 public:
  struct Changes {
    std::vector<Silence> saved;
    std::vector<std::string> deleted;
  };
  struct Affected {
    const Alert* alert;
    std::string note;  // For the history of an alert that is ON; empty unless a silence began or was lifted.
  };

  Silencer(std::vector<Silence> saved, Time now);

  const SilenceIndex& index() const { return index_; }
  void set(Silence silence, Time now, Duration review_after);  // Adds it, or replaces the one with its id.
  void forget_ended(Time by);
  void shift(Duration step);

  std::optional<Time> next_review() const { return recent_ ? std::optional(recent_->due) : std::nullopt; }
  std::vector<Affected> review(const AlertTable& alerts, Time now);  // Empty until `next_review`.

  Changes take_changes() { return std::exchange(changes_, {}); }
  bool has_changes() const { return !changes_.saved.empty() || !changes_.deleted.empty(); }

 private:
  struct Recent {  // The silences that were set since the last review.
    Time due;
    SilenceIndex silences;
    std::set<std::string> switched;  // The ids of those that began or were lifted.
  };

  SilenceIndex index_;
  std::optional<Recent> recent_;
  Changes changes_;
};

}  // namespace barkonce
