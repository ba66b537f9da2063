#pragma once

#include "barkonce/config/section.hpp"

namespace barkonce {

// The [listen] section.
struct Listen {
  std::string host = "127.0.0.1";  // An IP address.
  std::uint16_t port = 9693;
  std::string token;
  std::string certificate;  // Both are PEM text, or both are empty.
  std::string key;

  std::string address() const;
};

Listen read_listen(const config::Section& section);

}  // namespace barkonce
