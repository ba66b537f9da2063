#pragma once

#include <string>
#include <string_view>

namespace barkonce {

std::string sha256(std::string_view bytes);  // 32 raw bytes.
std::string hex(std::string_view bytes);
std::string random_hex(std::size_t bytes);

}  // namespace barkonce
