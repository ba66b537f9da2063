#pragma once

#include <string>
#include <vector>

namespace barkonce::detect {

// Copies of a valid pattern, each with a share of its longest list of alternatives, and at most `most` of
// them. Just the pattern, if it has no longer list.
std::vector<std::string> split_alternatives(const std::string& pattern, std::size_t most);

}  // namespace barkonce::detect
