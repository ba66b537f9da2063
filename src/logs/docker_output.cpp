#include "docker_output.hpp"

#include <endian.h>

#include <cstring>

#include "barkonce/detect/decoder.hpp"

namespace barkonce::logs {
namespace {

constexpr std::size_t frame_header = 8;  // The stream, three zeros and a 32-bit size.
constexpr std::size_t longest_stamp = 40;

// Takes `2027-01-02T03:04:05.123456789Z ` off the front. Podman writes it in the host's zone.
Nanos take_stamp(std::string_view& line) {
  const auto word = line.substr(0, std::min(line.find(' '), longest_stamp));
  const Nanos at = read_docker_time(word);
  if (at != 0) line.remove_prefix(std::min(line.size(), word.size() + 1));
  return at;
}

}  // namespace

void DockerOutput::take(std::string& bytes, const Visit& visit) {
  std::string_view rest = bytes;
  while (!rest.empty() && (frame_left_ > 0 || static_cast<unsigned char>(rest[0]) <= 3)) {
    const bool begins = frame_left_ == 0;
    if (begins) {
      std::uint32_t size = 0;
      if (rest.size() >= frame_header) std::memcpy(&size, rest.data() + 4, sizeof size);
      if (rest.size() < frame_header + std::min<std::size_t>(be32toh(size), longest_stamp))
        return void(bytes.erase(0, bytes.size() - rest.size()));
      stream_ = static_cast<unsigned char>(rest[0]);
      frame_left_ = be32toh(size);
      rest.remove_prefix(frame_header);
    }
    const auto piece = rest.substr(0, frame_left_);
    // Stream 3 is the daemon's own complaint.
    if (stream_ < 3) add(stream_ == 2 ? 1 : 0, piece, begins, visit);
    frame_left_ -= piece.size();
    rest.remove_prefix(piece.size());
  }
  add(0, rest, false, visit);
  bytes.clear();
}

void DockerOutput::add(std::size_t stream, std::string_view text, bool stamped, const Visit& visit) {
  std::string& unfinished = unfinished_[stream];
  // Each piece of a long line comes with a stamp of its own.
  if (stamped && !unfinished.empty()) take_stamp(text);
  while (!text.empty()) {
    const auto end = text.find('\n');
    unfinished += text.substr(0, std::min(end, longest_line - unfinished.size()));
    if (end == std::string_view::npos) return;
    text.remove_prefix(end + 1);
    std::string_view line = unfinished;
    const Nanos at = take_stamp(line);
    visit(at, line);
    unfinished.clear();
  }
}

}  // namespace barkonce::logs
