#pragma once

#include "barkonce/store/state.hpp"

namespace barkonce {

// Each delivery is recorded before the next begins. As a transaction, that rewrites several pages. So while a
// long queue is being sent, deliveries are appended to a file beside the database, and enter it together.
class DeliveryLog {
 public:
  explicit DeliveryLog(Database& database);

  bool append(const Batch& batch);  // False if it needs a transaction.

  // Passes on, in order, the deliveries that `target` has as pending. So a log that is old, or of another
  // database, does no harm. False if there is no log, or if it cannot be opened now.
  bool replay(Database& target, const std::function<void(const Outbox::Changes&)>& enter) const;
  bool exists() const;
  void remove();  // Once all that it holds is committed.

 private:
  Database& database_;
  std::string path_;  // Empty for a database in memory.
};

}  // namespace barkonce
