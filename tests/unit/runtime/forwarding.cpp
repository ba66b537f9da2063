#include <catch2/catch.hpp>

#include "../fake_channel.hpp"
#include "core.hpp"

using namespace barkonce;

namespace {

// A core with one channel that batches and refreshes, as `alertmanager` does.
struct Forwarder {
  void fail(const std::string& key, Labels labels = {}) {
    const Observation failure{.verdict = Verdict::failing, .finding = {.labels = std::move(labels)}};
    core.engine().push({.key = key, .observation = failure}, now);
  }

  // The next message, which is delivered after `takes`.
  OutgoingMessage send(Duration takes = {}) {
    OutgoingMessage message = core.advance(now).messages.at(0);
    core.outbox().dispatcher().sent("a", {}, now += takes);
    return message;
  }

  Time now{1h};
  Core core{{.pushed = {.notify = {"a"}}},
            {fake_channel("a", {}, {.batches = true, .refresh = 1min})},
            {},
            {},
            now};
};

}  // namespace

TEST_CASE("a refresh that takes longer than its period does not starve news") {
  Forwarder forwarder;
  forwarder.fail("x");
  CHECK(forwarder.send(61s).notification.refresh);
  CHECK(forwarder.send().events.size() == 1);
}

TEST_CASE("a batch ends at 4 MiB of text, and the rest go in the next") {
  Forwarder forwarder;
  forwarder.send();
  for (int i = 0; i < 100; ++i) forwarder.fail(std::to_string(i), {{"long", std::string(64 << 10, 'x')}});
  CHECK(forwarder.send().events.size() == 64);
  CHECK(forwarder.send().events.size() == 36);
}
