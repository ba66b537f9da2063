#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace barkonce {

// An enum gets its public spelling from a `spellings` overload beside it, in the enum's order.
template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return spellings(value)[static_cast<std::size_t>(value)];
}

template <class Enum>
constexpr std::optional<Enum> named(std::string_view name) {
  const auto all = spellings(Enum{});
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace barkonce
