#include "barkonce/detect/block.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "barkonce/model/text.hpp"
#include "strings.hpp"

namespace barkonce {
namespace {

// `is_ascii` and `count_lines` visit every byte of a log. With the standard algorithms they would take longer
// than the pattern search, so they use SIMD vectors.
using Lanes = signed char __attribute__((vector_size(16)));
constexpr std::size_t stride = 4 * sizeof(Lanes);

Lanes lanes_at(const char* bytes, std::size_t index) {
  Lanes lanes;
  std::memcpy(&lanes, bytes + index * sizeof lanes, sizeof lanes);
  return lanes;
}

}  // namespace

bool detect::is_ascii(std::string_view text) {
  Lanes bits{};
  for (; text.size() >= stride; text.remove_prefix(stride)) {
    const char* const at = text.data();
    bits |= (lanes_at(at, 0) | lanes_at(at, 1)) | (lanes_at(at, 2) | lanes_at(at, 3));
  }
  auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(bits);
  for (const unsigned char byte : text) low |= byte;
  return ((low | high) & 0x8080808080808080U) == 0;
}

void Messages::add(Entry entry, std::string_view message) {
  entry.offset = text.size();
  entries.push_back(std::move(entry));
  std::string storage;
  text += with_plain_spaces(message, storage);
  if (!message.ends_with('\n')) text += '\n';
}

void Messages::clear() {
  text.clear();
  entries.clear();
}

std::string_view with_plain_spaces(std::string_view text, std::string& storage) {
  if (detect::is_ascii(text)) return text;
  for (const std::string_view space : {"\u00A0", "\u202F"}) {
    if (text.find(space) != std::string_view::npos)
      text = storage = replace_all(std::string(text), space, " ");
  }
  return text;
}

std::string_view take_last_line(std::string_view& lines) {
  lines.remove_suffix(1);
  const auto line = lines.substr(lines.rfind('\n') + 1);
  lines.remove_suffix(line.size());
  return line;
}

std::size_t count_lines(std::string_view text) {
  std::size_t count = 0;
  while (text.size() >= stride) {
    Lanes sums{};
    const auto rounds =
        std::min<std::size_t>(text.size() / stride, 31);  // More rounds would overflow a lane.
    for (std::size_t round = 0; round < rounds; ++round) {
      const auto newlines = [&](std::size_t part) {
        return lanes_at(text.data() + round * stride, part) == '\n';
      };
      sums -= (newlines(0) + newlines(1)) + (newlines(2) + newlines(3));
    }
    for (std::size_t lane = 0; lane < sizeof sums; ++lane) count += sums[lane];
    text.remove_prefix(rounds * stride);
  }
  return count + std::ranges::count(text, '\n');
}

}  // namespace barkonce
