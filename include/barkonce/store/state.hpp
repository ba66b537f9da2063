#pragma once

#include "barkonce/delivery/outbox.hpp"
#include "barkonce/engine/engine.hpp"
#include "barkonce/store/database.hpp"

// Loads the state that the owner keeps in memory, and stores its changes.
namespace barkonce {

struct State {
  Engine::Saved engine;
  Outbox::Saved outbox;
  std::map<std::string, std::string> checkpoints;  // Of checks and chat pollers, by name.
};

// The contents of one transaction. A log's checkpoint, an alert's state and its delivery are stored together,
// and so a kill -9 can neither lose an alert nor repeat it.
struct Batch {
  Engine::Changes engine;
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
Engine::Saved load_engine(Database& database);
std::optional<Alert> load_reported_alert(Database& database, const std::string& key);
std::map<std::string, ChannelHealth> load_health(Database& database);

void commit(Database& database, const Batch& batch);

// The latest deliveries may be in a file beside `source`. A copy of its rows needs them too.
void copy_delivery_log(Database& source, Database& copy);

// Deletes a few events from before `cutoff`, but none that is undelivered or of an alert that is ON.
// True if there may be more; when there are none, it empties the write-ahead log.
bool prune(Database& database, Time cutoff);

}  // namespace barkonce
