#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace barkonce {

std::string sha256(std::string_view bytes);                             // 32 raw bytes.
std::string signature(std::string_view key, std::string_view message);  // HMAC-SHA256, in base64.
std::string base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string text);
std::string hex(std::string_view bytes);
std::string random_hex(std::size_t bytes);

}  // namespace barkonce
