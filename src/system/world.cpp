#include "barkonce/system/world.hpp"

#include <re2/re2.h>
#include <sys/resource.h>

#include <algorithm>

#include "barkonce/system/shortage.hpp"
#include "children.hpp"
#include "http_client.hpp"

namespace barkonce {
namespace {

constexpr std::size_t descriptors_per_command = 6;
constexpr int most_tries = 6;
constexpr Duration between_tries = 200ms;

// The usual soft limit of 1024 is too few for thousands of checks at once. Returns the new share.
std::size_t allow_many_descriptors() {
  constexpr rlim_t wanted = 65536;
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted) {
    limit.rlim_cur = std::min(wanted, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  return descriptor_share();
}

// A command shares our limit on processes, so its shell may be the one that is refused.
std::optional<std::string> shortage_in(const Exit& exit) {
  if (exit.starved) return exit.launch_error;
  if (exit.succeeded()) return std::nullopt;
  static const RE2 no_fork(
      R"((?m)^(.*: (?:Cannot fork|fork: (?:retry: )?Resource temporarily unavailable))$)");
  std::string line;
  return RE2::PartialMatch(exit.errors, no_fork, &line) ? std::optional(line) : std::nullopt;
}

}  // namespace

World::World()
    : requests_(allow_many_descriptors()), commands_(descriptor_share() / descriptors_per_command) {}
World::~World() = default;

void World::start_http() {
  if (!http_) http_ = std::make_unique<HttpClient>(loop_);
}

void World::fetch(Request request, std::function<void(Reply)> done) {
  try {
    start_http();
  } catch (const std::runtime_error& error) {
    return loop_.post([done = std::move(done),
                       reply = Reply{.error = error.what(), .fault = Reply::Fault::ours}] { done(reply); });
  }
  http_->fetch(std::move(request), std::move(done));
}

void World::probe(Request request, std::function<void(Reply)> done) {
  const auto answered = [this, done = std::move(done)](Reply reply) {
    requests_.release(steady_time());
    done(std::move(reply));
  };
  requests_.run(
      [this, request = std::move(request), answered]() mutable { fetch(std::move(request), answered); },
      steady_time());
}

void World::probe(Command command, std::function<void(Exit)> done, int tries) {
  const auto ended = [this, command, done = std::move(done), tries](Duration began, Exit exit) {
    const auto shortage = shortage_in(exit);
    if (shortage) {
      note_shortage(*shortage);
      commands_.halve(began, steady_time());
      exit.launch_error = *shortage;
    }
    commands_.release(steady_time());
    if (!shortage || tries == most_tries) return done(std::move(exit));
    const auto pause = pauses_.emplace(pauses_.end());
    *pause = loop_.after(between_tries * tries, [this, pause, command, done, tries] {
      pauses_.erase(pause);
      probe(command, done, tries + 1);
    });
  };
  commands_.run([this, command = std::move(command),
                 ended] { execute(command, std::bind_front(ended, steady_time())); },
                steady_time());
}

Duration World::last_wait() const {
  return std::max(requests_.last_wait(steady_time()), commands_.last_wait(steady_time()));
}

void World::execute(Command command, std::function<void(Exit)> done) {
  if (!children_) children_ = std::make_unique<Children>(loop_);
  children_->execute(std::move(command), std::move(done));
}

}  // namespace barkonce
