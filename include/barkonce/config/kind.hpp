#pragma once

#include "barkonce/config/section.hpp"

namespace barkonce::config {

// The row whose `name` is the section's `kind`, or null after recording an error.
template <class Row, std::size_t Count>
const Row* read_kind(const Section& section, const Row (&rows)[Count]) {
  std::vector<std::string> names;
  for (const Row& row : rows) names.emplace_back(row.name);
  section.require("kind");
  if (const auto index = section.choice("kind", names)) return &rows[*index];
  section.skip_rest();  // Without a kind, the valid keys are not known.
  return nullptr;
}

}  // namespace barkonce::config
