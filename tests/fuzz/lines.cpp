// Any bytes as a log, through the decoder, both detectors and the cause rules.
#include <cstdlib>

#include "barkonce/detect/decoder.hpp"
#include "barkonce/detect/detector.hpp"
#include "barkonce/model/text.hpp"

using namespace barkonce;

namespace {

void expect_printable(const std::vector<Observation>& observations) {
  for (const auto& observation : observations) {
    const Finding& finding = observation.finding;
    for (const auto& text :
         {observation.instance, finding.summary, finding.command, finding.cause.value_or(Cause{}).line}) {
      if (printable(text) != text) std::abort();
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // Making a detector takes far longer than an input, so each is only emptied.
  static const std::array detectors{
      detect_loops({.fatal_exits = {78}, .restart_pattern = "listening on"}),
      detect_matches({.patterns = {"(?i)error:? (?P<instance>.)", "exit"}, .clear_patterns = {"Started"}})};
  static const Time now = *parse_time("2027-01-02T00:00:00Z");
  const auto text = std::string(reinterpret_cast<const char*>(data), size) + '\n';
  Decoder decoder("fuzz.log", TimestampReader(now, size % 2 == 0));
  for (const bool last : {false, true}) {
    const Block block = last ? decoder.finish() : decoder.decode(text);
    for (const auto& detector : detectors) detector->read(block);
  }
  for (const auto& detector : detectors) {
    detector->conclude(now, std::vector<std::string>{});
    expect_printable(detector->take());
    detector->restore(detector->save());
    detector->restore("{}");
  }
  Causes().diagnose(text, 1);
  return 0;
}
