#pragma once

#include <string>
#include <vector>

namespace barkonce::detect {

// Splits the longest list of alternatives in a valid pattern. Returns copies of the pattern that each have at
// most `most` of them, or the pattern alone if its list is no longer than that.
std::vector<std::string> split_alternatives(const std::string& pattern, std::size_t most);

}  // namespace barkonce::detect
