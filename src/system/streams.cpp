#include "barkonce/system/streams.hpp"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>

namespace barkonce {

Pipe::Pipe() {
  std::array ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (pollfd room{descriptor, POLLOUT}; errno == EAGAIN) {
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::transform(texts.begin(), texts.end(), pointers.begin(), [](auto& text) { return text.data(); });
  return pointers;
}

}  // namespace barkonce
