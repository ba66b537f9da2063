#include "barkonce/runtime/places.hpp"

#include <pwd.h>

namespace barkonce {

std::filesystem::path user_configuration() {
  const std::string base = environment("XDG_CONFIG_HOME");
  return std::filesystem::path(base.empty() ? environment("HOME") + "/.config" : base) /
         "barkonce/barkonce.toml";
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string user_name(uid_t user) {
  const passwd* entry = getpwuid(user);
  return entry != nullptr ? entry->pw_name : std::to_string(user);
}

}  // namespace barkonce
