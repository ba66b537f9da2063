#pragma once

#include "barkonce/delivery/outbox.hpp"
#include "barkonce/engine/alerts.hpp"
#include "barkonce/store/database.hpp"

// What lives in memory, to and from the disk.
namespace barkonce {

struct State {
  Alerts::Saved alerts;
  Outbox::Saved outbox;
  std::map<std::string, std::string> checkpoints;  // Of checks and chat pollers, by owner.
};

// All that one transaction holds. That a cursor, a stamp and an outbox row go together is what makes
// kill -9 harmless.
struct Batch {
  Alerts::Changes alerts;
  Outbox::Changes outbox;
  std::map<std::string, std::optional<std::string>> checkpoints;
  bool more_deliveries = false;  // A long queue is being sent, so another batch is sure to follow.
};

// What one report can touch. The posted and polled alerts that it leaves out wait for `run` or `once`.
struct ReportScope {
  std::string key;
  std::vector<std::string> parents;  // The checks that any alert depends on.
};

// A scope counts only in a large database, where loading everything would make each report slow.
State load_state(Database& database, const std::optional<ReportScope>& scope = std::nullopt);
Alerts::Saved load_alerts(Database& database, const std::string& only_reported = "");  // All, or by its key.
std::map<std::string, ChannelHealth> load_health(Database& database);
std::map<std::string, std::string> load_memories(Database& database);

void commit(Database& database, const Batch& batch);

// The latest deliveries may be in a file beside `source`. A copy of its rows needs them too.
void enter_deliveries(Database& source, Database& copy);

// Deletes a few events from before `cutoff`, but none that is undelivered or of an alert that is ON.
// True if there may be more; when there are none, it empties the write-ahead log.
bool prune(Database& database, Time cutoff);

}  // namespace barkonce
