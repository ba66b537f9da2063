#pragma once

#include <charconv>
#include <string_view>

namespace barkonce::detect {

constexpr auto npos = std::string_view::npos;

inline bool has(std::string_view text, std::string_view part) { return text.find(part) != npos; }

// The number that a text begins with, or 0.
template <class Number = int>
Number number_in(std::string_view text) {
  Number value = 0;
  std::from_chars(text.begin(), text.end(), value);
  return value;
}

}  // namespace barkonce::detect
