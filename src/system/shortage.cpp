#include "barkonce/system/shortage.hpp"

#include <sys/eventfd.h>
#include <sys/resource.h>

#include <array>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "barkonce/system/descriptor.hpp"

namespace barkonce {
namespace {

struct Resources {
  std::mutex mutex;
  std::optional<std::string> latest_shortage;
  std::array<std::size_t, 3> permits_taken{};  // Indexed by DescriptorUse.
  std::array<std::condition_variable, 3> permit_returned;
};

// It is never destroyed, because a thread that is stuck on a disk can outlive `main`.
Resources& resources() {
  static auto* const instance = new Resources;
  return *instance;
}

std::size_t descriptor_limit() {
  rlimit limit{.rlim_cur = 1024};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

}  // namespace

bool is_shortage(int error) {
  return error == EAGAIN || error == EMFILE || error == ENFILE || error == ENOMEM;
}

void note_shortage(std::string what) {
  const std::scoped_lock lock(resources().mutex);
  resources().latest_shortage = std::move(what);
}

std::optional<std::string> take_shortage() {
  const std::scoped_lock lock(resources().mutex);
  return std::exchange(resources().latest_shortage, std::nullopt);
}

std::error_code check_free_descriptors(std::size_t count) {
  std::vector<Descriptor> taken;
  while (taken.size() < count) {
    if (!taken.emplace_back(eventfd(0, EFD_CLOEXEC))) return {errno, std::generic_category()};
  }
  return {};
}

std::size_t descriptor_share() { return descriptor_limit() / 5; }

Permit acquire_permit(DescriptorUse use, Duration wait) {
  // A poll has up to three files open for a moment.
  const auto most = std::max<std::size_t>(1, descriptor_limit() / (use == DescriptorUse::poll ? 24 : 8));
  auto& taken = resources().permits_taken.at(static_cast<std::size_t>(use));
  auto& returned = resources().permit_returned.at(static_cast<std::size_t>(use));
  const auto available = [&] { return taken < most; };
  std::unique_lock lock(resources().mutex);
  if (!available() && (wait == 0ms || !returned.wait_for(lock, wait, available))) return nullptr;
  ++taken;
  lock.unlock();
  return {&taken, [&returned](std::size_t* count) {
            const std::scoped_lock guard(resources().mutex);
            --*count;
            returned.notify_one();
          }};
}

}  // namespace barkonce
