#pragma once

#include <string>
#include <vector>

namespace barkonce::cli {

int main(std::vector<std::string> arguments);  // Without the program's name. Returns the exit status.

}  // namespace barkonce::cli
