#include "barkonce/model/digest.hpp"

#include <openssl/sha.h>
#include <sys/random.h>

#include <system_error>

namespace barkonce {

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

std::string hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  text.reserve(bytes.size() * 2);
  for (const unsigned char byte : bytes) text.append({digits[byte / 16], digits[byte % 16]});
  return text;
}

std::string random_hex(std::size_t bytes) {
  std::string random(bytes, '\0');
  if (getentropy(random.data(), bytes) != 0)
    throw std::system_error(errno, std::generic_category(), "getentropy");
  return hex(random);
}

}  // namespace barkonce
