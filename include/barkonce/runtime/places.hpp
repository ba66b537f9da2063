#pragma once

#include <filesystem>
#include <string>

// Where barkonce's files are when nothing says otherwise.
namespace barkonce {

constexpr const char* system_configuration = "/etc/barkonce/barkonce.toml";
constexpr const char* system_state_folder = "/var/lib/barkonce";
constexpr const char* system_spool_folder = "/var/spool/barkonce";

std::filesystem::path user_configuration();
std::string environment(const char* name);  // Empty if it is not set.

}  // namespace barkonce
