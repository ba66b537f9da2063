#pragma once

#include <array>
#include <functional>
#include <string>

#include "docker_time.hpp"

namespace barkonce::logs {

// Reads the reply to `/containers/ID/logs?timestamps=1`, which has frames unless the container has a
// terminal.
class DockerOutput {
 public:
  using Visit = std::function<void(Nanos at, std::string_view line)>;  // 0 for a line with no stamp.

  void take(std::string& bytes, const Visit& visit);  // May leave the start of a frame in `bytes`.

 private:
  void add(std::size_t stream, std::string_view text, bool stamped, const Visit& visit);

  std::array<std::string, 2> unfinished_;
  std::size_t stream_ = 0;
  std::size_t frame_left_ = 0;
};

}  // namespace barkonce::logs
