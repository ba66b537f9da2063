#include "barkonce/delivery/folding.hpp"

#include <catch2/catch.hpp>

using namespace barkonce;

namespace {

std::size_t events_in_a_message(const ChannelTraits& traits, Duration digest, const Event& event = {}) {
  Folding folding;
  folding.configure(traits, digest);
  Folding::Size size;
  while (folding.add(size, event)) {
  }
  return size.events;
}

}  // namespace

TEST_CASE("only a chat with a digest, or a channel that batches, gets several events in a message") {
  CHECK(events_in_a_message({}, 10s) == 1);
  CHECK(events_in_a_message({.folds = true}, 0s) == 1);
  CHECK(events_in_a_message({.folds = true}, 10s) == 10'000);
  CHECK(events_in_a_message({.batches = true}, 0s) == 10'000);
  CHECK(events_in_a_message({.batches = true}, 0s,
                            {.finding = Finding{.summary = std::string(1 << 20, 'x')}}) == 4);
}

TEST_CASE("a message opens a chat's window, which moves with the clock") {
  const bool chat = GENERATE(true, false);
  Folding folding;
  folding.configure({.folds = chat}, 10s);
  folding.message_sent(Time{1h});
  folding.shift(-1h);
  CHECK(folding.window_ends() == Time{chat ? 10s : 0s});
}
