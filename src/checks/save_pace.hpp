#pragma once

#include <algorithm>
#include <optional>

#include "barkonce/model/time.hpp"

namespace barkonce {

// When to save the memory of a log check, while none of its alerts changes. What is not saved is read again
// after a crash, so a large memory is saved seldom. Times are steady ones.
class SavePace {
 public:
  void moved() { moved_ = true; }      // Only a cursor did.
  void changed() { changed_ = true; }  // Lines were counted, or files came and went.
  bool unsaved() const { return moved_ || changed_; }

  void saved(std::size_t bytes, bool urgent, Duration now) {
    moved_ = changed_ = false;
    saved_at_ = now;
    if (urgent) stored_at_ = now;
    rest_ = Duration(bytes / bytes_per_millisecond);
  }

  // By then it must be on the disk. With one that is a whole window old, a fault that goes on would look
  // over.
  std::optional<Duration> urgent_at(Duration window) const {
    if (!changed_) return std::nullopt;
    return stored_at_ ? *stored_at_ + std::max(window / 4, shortest_urgent_rest) : Duration{};
  }

  std::optional<Duration> due_at(Duration window) const {
    if (!unsaved()) return std::nullopt;
    return changed_ ? std::min(saved_at_ + rest_, *urgent_at(window))
                    : saved_at_ + std::max(rest_, cursor_rest);
  }

 private:
  static constexpr std::size_t bytes_per_millisecond = 8;
  static constexpr Duration cursor_rest = 10s;
  static constexpr Duration shortest_urgent_rest = 250ms;

  bool moved_ = false;
  bool changed_ = false;
  Duration saved_at_{};
  Duration rest_{};
  std::optional<Duration> stored_at_;  // The latest urgent save.
};

}  // namespace barkonce
