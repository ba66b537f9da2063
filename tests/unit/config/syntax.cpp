#include <catch2/catch.hpp>

#include "barkonce/config/document.hpp"

using namespace barkonce;
using namespace barkonce::config;
using Catch::Contains;

TEST_CASE("a line that is not TOML costs only its own key") {
  const auto bad = GENERATE("b = 'open", "b = 10s", "b = [1,", "b = \"\"\"long", "b =", "b = {x = 1");
  const auto newline = GENERATE(as<std::string>{}, "\n", "\r\n");
  CAPTURE(bad);
  const Document document("[one]" + newline + "a = 1" + newline + bad + newline + "c = 3" + newline +
                              "[two]" + newline + "d = [" + newline + "4," + newline + "]" + newline,
                          "test.toml", Secrets::required);
  const Section one = document.root().table("one");
  CHECK(one.integer("a") == 1);
  CHECK(one.integer("b") == std::nullopt);
  CHECK(one.integer("c") == 3);
  CHECK(document.root().table("two").integers("d") == std::vector<std::int64_t>{4});
  REQUIRE(one.errors().size() == 1);
  CHECK(one.errors()[0].key == "b");
  CHECK(document.root().table("two").errors().empty());
  const auto problems = document.finish();
  REQUIRE(problems.size() == 1);
  CHECK_THAT(problems[0], Contains("test.toml:3: not valid TOML"));
}

TEST_CASE("keys under a bad or repeated heading do not join the section before it") {
  const auto heading = GENERATE(as<std::string>{}, "[two", "[one]", "[[one]]", "[two.]");
  const Document document("[one]\na = 1\n" + heading + "\nb = 2\n[three]\nc = 3\n", "test.toml",
                          Secrets::required);
  CHECK(document.root().table("one").integer("a") == 1);
  CHECK_FALSE(document.root().table("one").has("b"));
  CHECK(document.root().table("three").integer("c") == 3);
  CHECK_THAT(document.finish().at(0), Contains("test.toml:3: not valid TOML"));
}

TEST_CASE("an unknown key is a mistake in the key that it resembles") {
  const Document document("[one]\nevry = 1\ncolour = 2\n[one.expect]\nstauts = 3\n", "test.toml",
                          Secrets::required);
  const Section one = document.root().table("one");
  one.integer("every");
  one.table("expect").integer("status");
  std::vector<std::string> keys;
  for (const KeyError& mistake : one.errors()) keys.push_back(mistake.key);
  CHECK_THAT(keys, Catch::UnorderedEquals(std::vector<std::string>{"", "every", "expect"}));
}
