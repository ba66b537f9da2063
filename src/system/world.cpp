#include "barkonce/system/world.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "children.hpp"
#include "http_client.hpp"

namespace barkonce {
namespace {

// The usual soft limit of 1024 is too few for thousands of checks at once.
void allow_many_descriptors() {
  constexpr rlim_t wanted = 65536;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted) return;
  limit.rlim_cur = std::min(wanted, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

World::World() { allow_many_descriptors(); }
World::~World() = default;

void World::fetch(Request request, std::function<void(Reply)> done) {
  if (!http_) http_ = std::make_unique<HttpClient>(loop_);
  http_->fetch(std::move(request), std::move(done));
}

void World::execute(Command command, std::function<void(Exit)> done) {
  if (!children_) children_ = std::make_unique<Children>(loop_);
  children_->execute(std::move(command), std::move(done));
}

}  // namespace barkonce
