#include "barkonce/model/crypto.hpp"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <sys/random.h>

#include <boost/algorithm/hex.hpp>
#include <system_error>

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

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  // The EVP interface would first load OpenSSL's providers, which takes a sixth of a command's time.
  SHA256_CTX state;
  SHA256_Init(&state);
  SHA256_Update(&state, bytes.data(), bytes.size());
  SHA256_Final(out(digest), &state);
  return digest;
}

std::string hex(std::string_view bytes) { return boost::algorithm::hex_lower(std::string(bytes)); }

std::string random_hex(std::size_t bytes) {
  std::string random(bytes, '\0');
  if (getentropy(random.data(), bytes) != 0)
    throw std::system_error(errno, std::generic_category(), "getentropy");
  return hex(random);
}

}  // namespace barkonce
