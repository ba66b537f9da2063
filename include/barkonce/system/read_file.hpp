#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace barkonce {

// Reads a whole file of up to 16 MiB. On failure the result is unset, and errno has the reason.
std::optional<std::string> read_file(const std::filesystem::path& file);

}  // namespace barkonce
