#include "docker_output.hpp"

#include <endian.h>

#include <charconv>
#include <cstring>

#include "barkonce/detect/decoder.hpp"

namespace barkonce::logs {
namespace {

constexpr std::size_t frame_header = 8;  // The stream, three zeros and a 32-bit size.

// Takes `2027-01-02T03:04:05.123456789Z ` off the front.
Nanos take_stamp(std::string_view& line) {
  const auto word = line.substr(0, line.find(' '));
  const auto stamp = word.ends_with('Z') ? Calendar().read(word) : std::nullopt;
  if (!stamp) return 0;
  line.remove_prefix(std::min(line.size(), word.size() + 1));
  Nanos rest = 0;
  if (word.size() == 30) std::from_chars(word.begin() + 23, word.end(), rest);
  return std::chrono::nanoseconds(std::min(stamp->at.time_since_epoch(), Duration(std::chrono::years(200))))
             .count() +
         rest;
}

}  // namespace

void DockerOutput::take(std::string& bytes, const Visit& visit) {
  std::string_view rest = bytes;
  while (!rest.empty() && rest[0] >= 0 && rest[0] <= 2) {
    std::uint32_t size = 0;
    if (rest.size() >= frame_header) std::memcpy(&size, rest.data() + 4, sizeof size);
    if (rest.size() < frame_header + be32toh(size)) return void(bytes.erase(0, bytes.size() - rest.size()));
    add(rest[0] == 2 ? 1 : 0, rest.substr(frame_header, be32toh(size)), true, visit);
    rest.remove_prefix(frame_header + be32toh(size));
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
