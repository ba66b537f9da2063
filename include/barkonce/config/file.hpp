#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace barkonce::config {

std::optional<std::string> read_file(const std::filesystem::path& file);  // If not, see errno.

}  // namespace barkonce::config
