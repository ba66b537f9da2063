// Any bytes as a log, through the decoder, both detectors and the cause rules.
#include <cstdlib>

#include "barkonce/detect/decoder.hpp"
#include "barkonce/detect/detector.hpp"
#include "barkonce/model/text.hpp"

using namespace barkonce;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // Making a detector takes far longer than an input, so they live on, as they do in the daemon.
  static const std::array detectors{
      detect_loops({.restart_pattern = "listening on"}),
      detect_matches({.patterns = {"(?i)error:? (?P<instance>.)", "exit"}, .clear_patterns = {"Started"}})};
  const Time now = *parse_time("2027-01-02T00:00:00Z");
  const auto text = std::string(reinterpret_cast<const char*>(data), size) + '\n';
  Decoder decoder("fuzz.log", Calendar(now, size % 2 == 0));
  for (const bool last : {false, true}) {
    const Block block = last ? decoder.finish() : decoder.decode(text);
    for (const auto& detector : detectors) detector->read(block);
  }
  for (const auto& detector : detectors) {
    detector->conclude(now, std::vector<std::string>{});
    for (const auto& observation : detector->take()) {
      const auto line = observation.finding.cause.value_or(Cause{}).line;
      if (printable(line) != line || printable(observation.instance) != observation.instance) std::abort();
    }
  }
  Causes().diagnose(text, 1);
  return 0;
}
