// Any bytes as a duration. What is read must survive being written.
#include <cstdint>
#include <cstdlib>

#include "barkonce/model/time.hpp"

using namespace barkonce;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto duration = parse_duration({reinterpret_cast<const char*>(data), size});
  if (duration && (*duration < 0ms || parse_duration(format_duration(*duration)) != duration ||
                   human_duration(*duration).empty())) {
    std::abort();
  }
  return 0;
}
