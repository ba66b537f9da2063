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
  std::string error;
};

// Those of jobs are in the ledger alone, so they are settled here and now.
DeadLetters collect_dead(const std::string& path, const std::string& id, bool retry) try {
  Database database(path, Database::Access::write);
  DeadLetters found;
  read_dead(database, [&](const Consignment& dead) {
    if (id.empty() || dead.event.id == id) found.events.emplace_back(dead, recovery_of(database, dead.event));
  });
  Ledger ledger(database);
  for (const JobLetter& letter : ledger.letters()) {
    if (!id.empty() && letter.id != id) continue;
    ++found.jobs;
    ledger.remove(letter, retry);
  }
  if (found.events.empty() && found.jobs == 0 && !id.empty())
    found.error = fmt::format("there is no dead letter {}; see `barkonce dead`", id);
  return found;
} catch (const StoreError& error) {
  return {.error = error.what()};
}

}  // namespace

// Dead letters are many and seldom wanted, so they are read from the disk, off the loop.
void settle_dead(const Call& call, bool retry) {
  const auto found = std::make_shared<DeadLetters>();
  call.runtime.world().loop().offload([found, path = call.runtime.settings().database, id = call.text("id"),
                                       retry] { *found = collect_dead(path, id, retry); },
                                      [found, retry, &runtime = call.runtime, done = call.done] {
                                        if (!found->error.empty()) return done({{"error", found->error}});
                                        const Time now = runtime.now();
                                        Core& core = runtime.core();
                                        for (const auto& [dead, recovery] : found->events)
                                          retry ? core.retry(dead, recovery, now)
                                                : core.outbox().drop(dead, now);
                                        done({{"count", found->events.size() + found->jobs}});
                                      });
}

}  // namespace barkonce::orders
