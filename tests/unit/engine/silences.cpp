#include "barkonce/engine/silence_index.hpp"

#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <random>

#include "../../../src/engine/literals.hpp"
#include "barkonce/engine/engine.hpp"

using namespace barkonce;

namespace {

constexpr Time noon{1'800'000'000s};

Silence hour_long(std::string id, std::string glob, std::vector<Matcher> matchers = {}) {
  return {std::move(id), std::move(glob), std::move(matchers), noon, noon + 1h};
}

std::vector<std::string> ids_of(const std::vector<const Silence*>& silences) {
  std::vector<std::string> ids;
  std::ranges::transform(silences, std::back_inserter(ids), &Silence::id);
  return ids;
}

bool is_candidate(const Silence& silence, const std::string& key, const Labels& labels) {
  const std::string text = searchable_text(key, labels);
  return std::ranges::all_of(literals_of(silence), [&](const AnyOf& literals) {
    return std::ranges::any_of(literals,
                               [&](const auto& each) { return text.find(each) != std::string::npos; });
  });
}

// Alerts and silences from so few pieces that they often meet.
struct RandomSilences {
  std::string some(const std::vector<std::string>& pieces, unsigned most) {
    std::string text;
    for (auto count = 1 + chance() % most; count > 0; --count) text += pieces[chance() % pieces.size()];
    return text;
  }
  std::string name() { return some({"a", "A", "a.b", "É", "服"}, 1); }
  std::string value() {
    return some({"a", "b", "k", "K", "\u212A", "s", "\u017F", "É", "é", "服", "\1", "]"}, 3);
  }
  std::string key() { return some({"a", "b", "A", "/", "*", "[", "]", "\\", "é"}, 3); }
  Labels labels() {
    Labels made;
    for (int i = 0; i < 3; ++i) made.add(name(), value());
    return made;
  }
  Matcher matcher() {
    const bool regex = chance() % 3 != 0;
    const std::vector<std::string> pieces{"a",    "b",  "k", "s",      "É",    "服",
                                          ".",    ".*", "|", "(a|b)",  "(?i)", "[ab]+",
                                          "[Kk]", "a?", "^", "\u212A", "$",    "\\Qa"};
    return {name(), regex ? some(pieces, 4) : chance() % 8 == 0 ? "" : value(), regex, chance() % 6 != 0};
  }
  Silence silence() {
    Silence made{.id = std::to_string(chance() % 300), .starts = noon + 1min * (chance() % 4)};
    made.ends = made.starts + 1min * (chance() % 8);
    if (chance() % 3 == 0) made.glob = some({"a", "b", "/", "*", "*", "?", "[ab]", "[", "]", "\\", "é"}, 4);
    for (auto count = 1 + chance() % 2; made.glob.empty() && count > 0; --count)
      made.matchers.push_back(matcher());
    return made;
  }

  std::mt19937 chance;
};

}  // namespace

TEST_CASE("the index finds what a look at every silence finds, through updates, shifts and forgetting") {
  RandomSilences random{std::mt19937(GENERATE(1, 2, 3))};
  SilenceIndex index;
  std::size_t hits = 0;
  for (int round = 0; round < 600; ++round) {
    index.set(random.silence());
    if (round % 170 == 169) index.forget_ended(noon + 2min);
    if (round % 250 == 249) index.shift(-30s);

    const std::string key = random.key();
    const Labels labels = random.labels();
    const Time at = noon + 1min * (random.chance() % 6);
    std::vector<const Silence*> expected;
    for (const auto& [id, silence] : index.by_id()) {
      if (silence.active(at) && silence.covers(key, labels)) expected.push_back(&silence);
    }
    REQUIRE(ids_of(index.covering(key, labels, at)) == ids_of(expected));
    REQUIRE(index.longest(key, labels, at) ==
            (expected.empty() ? nullptr : std::ranges::max(expected, {}, &Silence::ends)));
    hits += expected.size();
  }
  CHECK(hits > 1000);
}

TEST_CASE("a silence for one host is no candidate for another") {
  const auto on_instance = [](const char* pattern) {
    return hour_long("", "", {{"job", "node"}, {"service.instance", pattern, true}});
  };
  const Silence silence =
      GENERATE_COPY(hour_long("", "", {{"job", "node"}, {"service.instance", "Web-17.example:9100"}}),
                    on_instance("Web-17.*"), on_instance(".*-17\\..*"), on_instance("(?i)WEB-17\\.\\w+:\\d+"),
                    on_instance("(Web-17|db-4)\\.example.*"), on_instance("(db|Web)-*.(17|33|4711).*"),
                    hour_long("", "Down/Web-17"), hour_long("", "Down/*-17"), hour_long("", "*[Ww]eb-17*"));
  CAPTURE(silence.subject());
  const auto labels = [](const char* host) { return Labels{{"job", "node"}, {"service.instance", host}}; };
  CHECK(silence.covers("Down/Web-17", labels("Web-17.example:9100")));
  CHECK(is_candidate(silence, "Down/Web-17", labels("Web-17.example:9100")));
  CHECK(!is_candidate(silence, "Down/Web-18", labels("Web-18.example:9100")));
}

TEST_CASE("a silence that has ended still answers for its own time, until it is forgotten") {
  SilenceIndex index;
  index.set(hour_long("1", "api*"));
  CHECK(index.longest("api", {}, noon + 1h) == nullptr);
  CHECK(index.forget_ended(noon + 59min).empty());
  CHECK(index.longest("api", {}, noon + 59min) == index.find("1"));
  CHECK(index.forget_ended(noon + 1h) == std::vector<std::string>{"1"});
  CHECK(index.longest("api", {}, std::nullopt) == nullptr);
}

TEST_CASE("beside many alerts a silence holds at once, and a burst of them shares one pass") {
  Engine engine({.pushed = {.notify = {"phone"}}}, {}, noon);
  const auto fail = [&](const std::string& key) {
    engine.push({.key = key, .observation = {.verdict = Verdict::failing}}, noon);
  };
  const auto notes_at = [&](Time now) {
    engine.tick(now);
    std::vector<std::string> notes;
    for (const auto& each : engine.take_effects().events) notes.push_back(each.event.note);
    return notes;
  };
  engine.set_silence(hour_long("early", "held"), noon);
  fail("held");
  for (int i = 0; i < 500; ++i) fail(fmt::format("job/{}", i));
  notes_at(noon);

  engine.end_silence(*engine.silences().find("early"), noon);
  for (const std::string key : {"job/1", "job/2"}) engine.set_silence(hour_long(key, key), noon);
  CHECK(engine.suppression(*engine.alerts().find("job/2"), noon)->by == "job/2");
  CHECK(notes_at(noon).empty());
  REQUIRE(engine.next_tick() == noon + 10ms);
  const auto notes = notes_at(noon + 10ms);
  REQUIRE(notes.size() == 4);
  CHECK(notes[0] == "The silence early was lifted.");
  CHECK_THAT(notes[2], Catch::StartsWith("Silenced for"));
  CHECK(notes[3] == "Its silence has ended, and it is still failing.");
}
