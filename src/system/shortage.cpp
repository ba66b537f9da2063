#include "barkonce/system/shortage.hpp"

#include <sys/resource.h>

#include <cerrno>
#include <mutex>
#include <utility>

namespace barkonce {
namespace {

struct LatestShortage {
  std::mutex mutex;
  std::optional<std::string> what;
};

LatestShortage& latest_shortage() {
  static auto* const latest = new LatestShortage;  // Never destroyed: an abandoned thread may still write.
  return *latest;
}

}  // namespace

bool is_shortage(int error) {
  return error == EAGAIN || error == EMFILE || error == ENFILE || error == ENOMEM;
}

void note_shortage(std::string what) {
  const std::scoped_lock lock(latest_shortage().mutex);
  latest_shortage().what = std::move(what);
}

std::optional<std::string> take_shortage() {
  const std::scoped_lock lock(latest_shortage().mutex);
  return std::exchange(latest_shortage().what, std::nullopt);
}

std::size_t descriptor_share() {
  rlimit limit{.rlim_cur = 1024};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur / 5;
}

}  // namespace barkonce
