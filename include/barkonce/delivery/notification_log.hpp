#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "barkonce/model/exchange.hpp"

namespace barkonce {

// The channels that were notified of one firing.
struct Notified {
  Pairs message_ids;  // Each channel, with the id of its first message. The id is empty for a digest.
  bool recovered = false;

  bool any() const { return !message_ids.empty(); }
  std::optional<std::string> message_id(std::string_view channel) const;  // Unset if it was not notified.
};

// Remembers who was notified of each firing, so that its recovery goes to the same channels. An entry is
// deleted when its firing has recovered and has no delivery left in the outbox.
class NotificationLog {
 public:
  using Changes = std::map<std::int64_t, std::optional<Notified>>;  // Unset for an entry that was deleted.

  explicit NotificationLog(const std::map<std::int64_t, Notified>& saved);

  const Notified& of(std::int64_t firing_id) const;
  void record(std::int64_t firing_id, const std::string& channel, const std::string& message_id);
  // From then on the entry counts references: one for each delivery of the firing, and the caller's.
  void mark_recovered(std::int64_t firing_id, std::size_t deliveries);
  void retain(std::int64_t firing_id);
  void release(std::int64_t firing_id);

  Changes take_changes() { return std::exchange(changes_, {}); }
  bool has_changes() const { return !changes_.empty(); }

 private:
  struct Entry {
    Notified notified;
    std::size_t references = 0;
  };

  boost::unordered_flat_map<std::int64_t, Entry> entries_;
  Changes changes_;
};

}  // namespace barkonce
