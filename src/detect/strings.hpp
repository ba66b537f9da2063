#pragma once

#include <algorithm>
#include <charconv>
#include <string_view>

namespace barkonce::detect {

constexpr auto npos = std::string_view::npos;

inline bool has(std::string_view text, std::string_view part) { return text.find(part) != npos; }

// Returns the text up to the first separator, and removes both from `text`.
inline std::string_view take_until(std::string_view& text, char separator) {
  const auto part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

// Returns the number that a text begins with, or 0.
template <class Number = int>
Number number_in(std::string_view text) {
  Number value = 0;
  std::from_chars(text.begin(), text.end(), value);
  return value;
}

}  // namespace barkonce::detect
