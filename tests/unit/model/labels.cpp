#include "barkonce/model/labels.hpp"

#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <map>

#include "barkonce/model/text.hpp"

using namespace barkonce;

TEST_CASE("labels behave as a map in which the first value of a name stays") {
  CHECK(rc::check([](std::vector<std::pair<std::string, std::string>> pairs) {
    for (auto& [name, value] : pairs) std::tie(name, value) = std::pair(valid_utf8(name), valid_utf8(value));
    const std::map<std::string, std::string> expected(pairs.begin(), pairs.end());
    Labels labels;
    labels.add_all(pairs);
    RC_ASSERT(std::vector<Label>(labels.begin(), labels.end()) ==
              std::vector<Label>(expected.begin(), expected.end()));
    for (const auto& [name, value] : expected) RC_ASSERT(labels.get(name) == value);
  }));
}

TEST_CASE("no byte in a value can begin another label") {
  CHECK(Labels{{"a", "1\xFFz"}} == Labels{{"a", "1\uFFFDz"}});
}
