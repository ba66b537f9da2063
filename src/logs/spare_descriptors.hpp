#pragma once

#include <sys/eventfd.h>

#include <system_error>
#include <vector>

#include "barkonce/system/descriptor.hpp"

namespace barkonce::logs {

// Why this many more descriptors cannot be opened, if so. libcurl and libsystemd hide that they ran out.
inline std::error_code lack_of_descriptors(std::size_t wanted) {
  std::vector<Descriptor> taken;
  while (taken.size() < wanted) {
    if (!taken.emplace_back(eventfd(0, EFD_CLOEXEC))) return {errno, std::generic_category()};
  }
  return {};
}

}  // namespace barkonce::logs
