#include "deadman.hpp"

#include <spdlog/spdlog.h>

namespace barkonce {
namespace {

void ping_after(Duration wait, Runtime& runtime, Loop::Handle& timer) {
  timer = runtime.loop().after(std::min(wait, runtime.settings().deadman->every), [&runtime, &timer] {
    ping_after(Duration::max(), runtime, timer);
    ping_deadman(runtime, [] {});
  });
}

}  // namespace

void ping_deadman(Runtime& runtime, Task done) {
  const auto& deadman = runtime.settings().deadman;
  if (!deadman) return done();
  if (const auto why = runtime.trouble(); !why.empty()) {
    spdlog::warn("not pinging the deadman: {}", why);
    return done();
  }
  runtime.io().fetch(deadman->ping, [done = std::move(done)](const Reply& reply) {
    Outcome outcome = classify_reply(reply);
    // Healthchecks may refuse a ping inside a 200.
    if (reply.body.starts_with("OK (")) outcome = {.result = Result::request, .error = reply.body};
    if (outcome.result != Result::delivered)
      spdlog::warn("the deadman did not take its ping: {}", outcome.error);
    done();
  });
}

Loop::Handle keep_pinging_deadman(Runtime& runtime) {
  const auto timer = std::make_shared<Loop::Handle>();
  ping_after(1s, runtime, *timer);
  return timer;
}

}  // namespace barkonce
