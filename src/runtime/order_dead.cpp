// `dead retry` and `dead drop`.
#include <fmt/format.h>

#include "barkonce/store/history.hpp"
#include "barkonce/store/ledger.hpp"
#include "order_call.hpp"

namespace barkonce::orders {
namespace {

struct DeadLetters {
  std::vector<std::pair<Consignment, std::optional<Event>>> events;  // Each with its recovery.
  std::size_t jobs = 0;
};

// Those of jobs are in the ledger alone, so they are settled here and now.
DeadLetters collect_dead(Database& database, const std::string& id, bool retry) {
  DeadLetters found;
  read_dead(database, [&](const Consignment& dead) {
    if (id.empty() || dead.event.id == id) found.events.emplace_back(dead, recovery_of(database, dead.event));
  });
  JobLedger ledger(database);
  for (const JobDeadLetter& letter : ledger.dead_letters()) {
    if (!id.empty() && letter.id != id) continue;
    ++found.jobs;
    ledger.remove(letter, retry);
  }
  if (found.events.empty() && found.jobs == 0 && !id.empty())
    throw Refusal(fmt::format("there is no dead letter {}; see `barkonce dead`", id));
  return found;
}

}  // namespace

// Dead letters are many and seldom wanted, so they are read from the disk, off the loop.
void settle_dead(const Call& call, bool retry) {
  Runtime& runtime = call.runtime;
  if (runtime.recorder().failing()) throw Refusal("the store is failing, and the dead letters are in it");
  const auto found = std::make_shared<DeadLetters>();
  const auto collect = [found, id = call.text("id"), retry](Store& store) {
    store.use([&](Database& database) { *found = collect_dead(database, id, retry); });
  };
  const auto settle = [found, retry, &runtime, done = call.done](const std::string& error) {
    if (!error.empty()) return done({{"error", error}});
    const Time now = runtime.now();
    Core& core = runtime.core();
    for (const auto& [dead, recovery] : found->events)
      retry ? core.retry(dead, recovery, now) : core.outbox().drop(dead, now);
    done({{"count", found->events.size() + found->jobs}});
  };
  runtime.recorder().add({collect, settle});
  runtime.changed();
}

}  // namespace barkonce::orders
