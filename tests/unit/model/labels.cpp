#include "barkonce/model/labels.hpp"

#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <map>

using namespace barkonce;

TEST_CASE("labels behave as a map in which the first value of a name stays") {
  CHECK(rc::check([](const std::vector<std::pair<std::string, std::string>>& pairs) {
    const std::map<std::string, std::string> expected(pairs.begin(), pairs.end());
    Labels labels;
    labels.add_all(pairs);
    RC_ASSERT(std::vector<Label>(labels.begin(), labels.end()) ==
              std::vector<Label>(expected.begin(), expected.end()));
    for (const auto& [name, value] : expected) RC_ASSERT(labels.get(name) == value);
  }));
}
