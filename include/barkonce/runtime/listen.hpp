#pragma once

#include "barkonce/config/section.hpp"

namespace barkonce {

// The [listen] section.
struct Listen {
  std::string address;
  std::string token;
  bool operator==(const Listen&) const = default;
};

Listen read_listen(const config::Section& section);

}  // namespace barkonce
