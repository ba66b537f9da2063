#include "barkonce/runtime/places.hpp"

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

}  // namespace barkonce
