#include "barkonce/detect/block.hpp"

#include <algorithm>
#include <cstring>

#include "barkonce/model/text.hpp"

namespace barkonce {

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

// It visits every byte of a log, where `std::count` would take longer than the pattern search.
std::size_t count_lines(std::string_view text) {
  using Lanes = signed char __attribute__((vector_size(16)));
  constexpr std::size_t stride = 4 * sizeof(Lanes);
  std::size_t count = 0;
  while (text.size() >= stride) {
    Lanes sums{};
    const auto rounds = std::min<std::size_t>(text.size() / stride, 31);  // More would overflow a lane.
    for (std::size_t round = 0; round < rounds; ++round) {
      const auto newlines = [&](std::size_t part) {
        Lanes lanes;
        std::memcpy(&lanes, text.data() + round * stride + part * sizeof lanes, sizeof lanes);
        return lanes == '\n';
      };
      sums -= (newlines(0) + newlines(1)) + (newlines(2) + newlines(3));
    }
    for (std::size_t lane = 0; lane < sizeof sums; ++lane) count += sums[lane];
    text.remove_prefix(rounds * stride);
  }
  return count + std::ranges::count(text, '\n');
}

}  // namespace barkonce
