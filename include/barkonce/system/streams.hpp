#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "barkonce/system/descriptor.hpp"

// Helpers for pipes and for exec.
namespace barkonce {

// Neither end is inherited. Both are unset if no pipe could be made.
struct Pipe {
  Pipe();
  Descriptor reader;
  Descriptor writer;
};

bool write_all(int descriptor, std::string_view bytes);  // Blocks, and sets errno on failure.

// Returns a null-terminated array, as for exec.
std::vector<char*> pointers_to(std::vector<std::string>& texts);

}  // namespace barkonce
