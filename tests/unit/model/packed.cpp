#include "barkonce/model/packed.hpp"

#include <rapidcheck.h>

#include <catch2/catch.hpp>

#include "barkonce/model/observation.hpp"

using namespace barkonce;

TEST_CASE("findings unpack as they were packed, whatever was packed before and since") {
  setenv("RC_PARAMS", "seed=20270102 max_success=100", 0);
  CHECK(rc::check([](const std::vector<std::tuple<std::string, Labels, bool>>& parts) {
    std::vector<std::pair<Finding, Packed<Finding>>> kept;
    kept.reserve(parts.size());
    for (const auto& [text, labels, caused] : parts) {
      Finding finding{.summary = text, .detail = std::string(400, 'x'), .labels = labels};
      if (caused) finding.cause = {CauseClass::permanent, text};
      kept.emplace_back(finding, Packed(finding, "one kind"));
    }
    for (const auto& [finding, packed] : kept) RC_ASSERT(packed.unpacked() == finding);
  }));
  CHECK(Packed<Finding>().unpacked() == Finding{});
}
