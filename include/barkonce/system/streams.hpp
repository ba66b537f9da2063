#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "barkonce/system/descriptor.hpp"

// What running another program takes.
namespace barkonce {

// Neither end is inherited. Both are unset if no pipe could be made.
struct Pipe {
  Pipe();
  Descriptor reader;
  Descriptor writer;
};

bool write_all(int descriptor, std::string_view bytes);  // Blocks. If false, see errno.

std::vector<char*> pointers_to(std::vector<std::string>& texts);  // Ending in null, as exec wants.

}  // namespace barkonce
