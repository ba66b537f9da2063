#include "barkonce/system/read_file.hpp"

#include <array>
#include <memory>

namespace barkonce {

std::optional<std::string> read_file(const std::filesystem::path& file) {
  constexpr std::size_t largest = 16 << 20;
  const std::unique_ptr<FILE, int (*)(FILE*)> in(std::fopen(file.c_str(), "rbe"), std::fclose);
  if (!in) return std::nullopt;
  std::string text;
  std::array<char, 16384> block;
  while (const auto count = std::fread(block.data(), 1, block.size(), in.get())) {
    if (text.append(block.data(), count).size() <= largest) continue;
    errno = EFBIG;
    return std::nullopt;
  }
  return std::ferror(in.get()) == 0 ? std::optional(text) : std::nullopt;
}

}  // namespace barkonce
