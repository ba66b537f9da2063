#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace barkonce::detect {

// For work on every byte of a log, where the standard algorithms would take longer than the search itself.
using Lanes = signed char __attribute__((vector_size(16)));
constexpr std::size_t stride = 4 * sizeof(Lanes);

inline Lanes lanes_at(const char* bytes, std::size_t index) {
  Lanes lanes;
  std::memcpy(&lanes, bytes + index * sizeof lanes, sizeof lanes);
  return lanes;
}

// How many of the first bytes are ASCII.
inline std::size_t ascii_length(std::string_view text) {
  const char* at = text.data();
  for (auto strides = text.size() / stride; strides > 0; --strides, at += stride) {
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(lanes_at(at, 0) | lanes_at(at, 1) |
                                                                         lanes_at(at, 2) | lanes_at(at, 3));
    if (((low | high) & 0x8080808080808080U) != 0) break;
  }
  return std::find_if(at, text.data() + text.size(), [](unsigned char byte) { return byte > 127; }) -
         text.data();
}

}  // namespace barkonce::detect
