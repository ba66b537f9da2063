#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace barkonce {

std::string base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string text);
std::string signature(std::string_view key, std::string_view message);  // HMAC-SHA256, in base64.

}  // namespace barkonce
