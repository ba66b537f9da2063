#pragma once

#include <re2/re2.h>

#include "barkonce/config/section.hpp"

namespace barkonce {

// Null if `key` is absent or is no valid pattern, which is recorded in `section`.
inline std::unique_ptr<const RE2> read_pattern(const config::Section& section, std::string_view key) {
  const auto text = section.text(key);
  if (!text) return nullptr;
  auto pattern = std::make_unique<const RE2>(*text, RE2::Quiet);
  if (pattern->ok()) return pattern;
  section.error(key, "is not a valid RE2 pattern: " + pattern->error());
  return nullptr;
}

}  // namespace barkonce
