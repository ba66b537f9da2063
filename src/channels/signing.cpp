#include "signing.hpp"

#include <openssl/evp.h>
#include <openssl/hmac.h>

namespace barkonce {
namespace {

const unsigned char* in(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* out(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

std::string base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(out(text), in(bytes), static_cast<int>(bytes.size())));
  return text;
}

std::optional<std::string> from_base64(std::string text) {
  const auto digits = text.find_last_not_of('=') + 1;
  text.resize((digits + 3) / 4 * 4, '=');
  std::string bytes(text.size(), '\0');
  if (EVP_DecodeBlock(out(bytes), in(text), static_cast<int>(text.size())) < 0) return std::nullopt;
  bytes.resize(digits * 3 / 4);
  return bytes;
}

std::string signature(std::string_view key, std::string_view message) {
  std::string mac(32, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), in(message), message.size(), out(mac),
       nullptr);
  return base64(mac);
}

}  // namespace barkonce
