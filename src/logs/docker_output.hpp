#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>

namespace barkonce::logs {

using Nanos = std::int64_t;  // Since 1970. Docker's cursors need all the digits.

// Reads the reply to `/containers/ID/logs?timestamps=1`, which has frames unless the container has a
// terminal.
class DockerOutput {
 public:
  using Visit = std::function<void(Nanos at, std::string_view line)>;  // 0 for a line with no stamp.

  void take(std::string& bytes, const Visit& visit);  // Leaves an unfinished frame in `bytes`.

 private:
  void add(std::size_t stream, std::string_view text, bool stamped, const Visit& visit);

  std::array<std::string, 2> unfinished_;
};

}  // namespace barkonce::logs
