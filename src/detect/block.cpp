#include "barkonce/detect/block.hpp"

#include <algorithm>

#include "barkonce/model/text.hpp"
#include "bytes.hpp"

namespace barkonce {

void Messages::add(Entry entry, std::string_view message) {
  entry.offset = text.size();
  entries.push_back(std::move(entry));
  std::string room;
  text += with_plain_spaces(message, room);
  if (!message.ends_with('\n')) text += '\n';
}

void Messages::clear() {
  text.clear();
  entries.clear();
}

std::string_view with_plain_spaces(std::string_view text, std::string& room) {
  if (detect::ascii_length(text) == text.size()) return text;
  for (const std::string_view space : {"\u00A0", "\u202F"}) {
    if (text.find(space) != std::string_view::npos) text = room = replace_all(std::string(text), space, " ");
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
  using detect::stride;
  std::size_t count = 0;
  while (text.size() >= stride) {
    detect::Lanes sums{};
    const auto rounds = std::min<std::size_t>(text.size() / stride, 31);  // More would overflow a lane.
    for (std::size_t round = 0; round < rounds; ++round) {
      const auto newlines = [&](std::size_t part) {
        return detect::lanes_at(text.data() + round * stride, part) == '\n';
      };
      sums -= (newlines(0) + newlines(1)) + (newlines(2) + newlines(3));
    }
    for (std::size_t lane = 0; lane < sizeof sums; ++lane) count += sums[lane];
    text.remove_prefix(rounds * stride);
  }
  return count + std::ranges::count(text, '\n');
}

}  // namespace barkonce
