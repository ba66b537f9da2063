#pragma once

#include <algorithm>
#include <optional>

#include "barkonce/model/time.hpp"

namespace barkonce {

// Decides when a log check saves its checkpoint while none of its alerts changes. Lines after the checkpoint
// are read again after a crash, so a large checkpoint is saved seldom. All times are on the steady clock.
class CheckpointSchedule {
 public:
  void moved() { moved_ = true; }      // Only a cursor has moved.
  void changed() { changed_ = true; }  // Lines were counted, or files came and went.
  bool unsaved() const { return moved_ || changed_; }

  void saved(std::size_t bytes, bool urgent, Duration now) {
    moved_ = changed_ = false;
    saved_at_ = now;
    if (urgent) stored_at_ = now;
    save_interval_ = Duration(bytes / bytes_per_millisecond);
  }

  // Returns when the checkpoint must be on the disk. If it were a whole window old, a continuing failure
  // would seem to be over after a crash.
  std::optional<Duration> urgent_at(Duration window) const {
    if (!changed_) return std::nullopt;
    return stored_at_ ? *stored_at_ + std::max(window / 4, shortest_urgent_interval) : Duration{};
  }

  std::optional<Duration> due_at(Duration window) const {
    if (!unsaved()) return std::nullopt;
    return changed_ ? std::min(saved_at_ + save_interval_, *urgent_at(window))
                    : saved_at_ + std::max(save_interval_, cursor_interval);
  }

 private:
  static constexpr std::size_t bytes_per_millisecond = 8;
  static constexpr Duration cursor_interval = 10s;
  static constexpr Duration shortest_urgent_interval = 250ms;

  bool moved_ = false;
  bool changed_ = false;
  Duration saved_at_{};
  Duration save_interval_{};
  std::optional<Duration> stored_at_;  // The latest urgent save.
};

}  // namespace barkonce
