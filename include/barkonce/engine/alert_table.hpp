#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <functional>
#include <memory>

#include "barkonce/engine/alert.hpp"
#include "barkonce/model/index.hpp"

namespace barkonce {

// Owns the alerts. It finds them by key, by being open, and by the time of their next review, and it knows
// which of them must be stored. An alert keeps its address until it is erased.
class AlertTable {
 public:
  struct Saved {
    std::vector<Alert> alerts;
    std::int64_t last_id = 0;
    std::size_t not_loaded = 0;  // How many more alerts the store has.
  };
  struct Changes {
    std::vector<Alert> saved;
    std::vector<std::int64_t> deleted;
  };

  explicit AlertTable(Saved saved);

  const Alert* find(std::string_view key) const;
  std::vector<const Alert*> where(const std::function<bool(const Alert&)>& wanted) const;  // Sorted by key.
  // These two leave out the alerts about barkonce itself that have never been ON.
  void each(const std::function<void(const Alert&)>& visit) const;  // In no order.
  std::vector<const Alert*> all() const;                            // Sorted by key.
  std::size_t size() const { return alerts_.size(); }
  std::optional<std::string> no_room() const;  // Why no alert may be added, if the table is full.

  // The alerts that are pending or ON, sorted by key.
  const auto& open() const { return open_; }
  std::vector<const Alert*> open_of(std::string_view check) const;
  std::vector<const Alert*> open_after(std::string_view key, std::size_t most) const;

  // After changing an alert, call `updated`. Call `must_store` too if a crash must not undo the change.
  Alert& find_or_add(const std::string& key, Source source, Time now);
  Alert& edit(const Alert& alert) { return entry_of(alert); }
  void updated(const Alert& alert);
  void must_store(const Alert& alert);
  void erase(const std::vector<const Alert*>& alerts);  // None of them may be open.

  // An alert has one review time, and the earliest wins: a review that comes too early does no harm.
  void review_at(const Alert& alert, Time due);
  std::optional<Time> next_review() const;
  Alert* take_due(Time now);  // Null if no review is due.

  // Returns every change that must be stored, and up to `most_minor` of the others, such as new text.
  Changes take_changes(std::size_t most_minor);
  bool has_changes() const { return !changed_.empty() || !deleted_.empty(); }
  std::size_t minor_changes() const { return minor_.size(); }

 private:
  struct Entry : Alert {
    bool changed = false;
    bool minor = false;
    Time due;
    IndexLink in_reviews;
    IndexLink in_open;
  };
  struct ByKey {
    using type = std::string_view;
    type operator()(const Entry& entry) const { return entry.key; }
  };
  struct ByDue {
    using type = std::pair<Time, std::string_view>;
    type operator()(const Entry& entry) const { return {entry.due, entry.key}; }
  };

  static Entry& entry_of(const Alert& alert) { return const_cast<Entry&>(static_cast<const Entry&>(alert)); }
  Entry& insert(Alert alert);

  std::int64_t last_id_;
  std::size_t not_loaded_;
  boost::unordered_flat_map<std::string_view, std::unique_ptr<Entry>> alerts_;
  Index<Entry, &Entry::in_open, ByKey> open_;
  Index<Entry, &Entry::in_reviews, ByDue> reviews_;
  std::vector<Entry*> changed_;
  std::deque<Entry*> minor_;
  std::vector<std::int64_t> deleted_;
};

}  // namespace barkonce
