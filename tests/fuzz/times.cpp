// Any bytes as a log line's stamp and as a time on the command line. What is read must survive being written.
#include <cstdlib>

#include "barkonce/detect/stamp.hpp"
#include "barkonce/model/text.hpp"

using namespace barkonce;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const Time latest = *parse_time("2200-01-01T00:00:00Z");
  TimestampReader timestamps(*parse_time("2027-01-02T00:00:00Z"), false);
  for (const auto line : split(text, '\n')) {
    const auto stamp = timestamps.read(line);
    if (stamp && stamp->end > line.size()) std::abort();
    for (const auto& time : {stamp ? std::optional(stamp->at) : std::nullopt, parse_time(line)}) {
      if (time > Time{} && time < latest && parse_time(rfc3339(*time)) != time) std::abort();
    }
  }
  return 0;
}
