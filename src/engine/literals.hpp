#pragma once

#include <set>

#include "barkonce/engine/silence.hpp"

// The literal text that an alert must have if a silence is to cover it.
namespace barkonce {

// An alert's key and labels as one text, in which the literals are looked for.
std::string searchable_text(std::string_view key, const Labels& labels);

using AnyOf = std::set<std::string>;  // Neither it nor any of its literals is empty.

// The text of an alert that the silence covers has one literal of each. Smaller sets come first.
std::vector<AnyOf> literals_of(const Silence& silence);

}  // namespace barkonce
