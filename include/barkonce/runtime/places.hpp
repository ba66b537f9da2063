#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

// The default paths of barkonce's files, and the environment that they depend on.
namespace barkonce {

constexpr const char* system_configuration = "/etc/barkonce/barkonce.toml";
constexpr const char* system_state_folder = "/var/lib/barkonce";
constexpr const char* system_spool_folder = "/var/spool/barkonce";

std::filesystem::path user_configuration();
std::string environment(const char* name);  // Empty if it is not set.
std::string user_name(uid_t user);          // The number if the user has no name.

}  // namespace barkonce
