#include "quota.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>

namespace barkonce::logs {
namespace {

struct Permits {
  std::mutex mutex;
  std::condition_variable returned;
  rlim_t given = 0;
};

rlim_t most_for(Use use) {
  rlimit limit{1024, 1024};
  getrlimit(RLIMIT_NOFILE, &limit);
  // A poll has up to three files open for a moment.
  return std::max<rlim_t>(1, limit.rlim_cur / (use == Use::poll ? 24 : 8));
}

}  // namespace

Permit ask_for(Use use, Duration patience) {
  // They are never destroyed, since a thread that is stuck on a disk can outlive `main`.
  static auto* const all = new std::array<Permits, 3>;
  Permits& permits = all->at(static_cast<std::size_t>(use));
  const auto free = [&, most = most_for(use)] { return permits.given < most; };
  {
    std::unique_lock lock(permits.mutex);
    if (!free() && (patience == 0ms || !permits.returned.wait_for(lock, patience, free))) return nullptr;
    ++permits.given;
  }
  return {&permits, [](Permits* from) {
            const std::scoped_lock lock(from->mutex);
            --from->given;
            from->returned.notify_one();
          }};
}

}  // namespace barkonce::logs
