#pragma once

#include <filesystem>

namespace barkonce {

// Makes an empty file that only its owner may use, and its folder, unless they exist. Root makes it for the
// folder's owner, so that a command under sudo does not lock the service out. Opening it tells of a failure.
void create_private_file(const std::filesystem::path& path);

}  // namespace barkonce
