#pragma once

#include <cstdint>
#include <string_view>

namespace barkonce::secrets {

// How strongly a name suggests that its value is a secret, from least to most.
enum class Secrecy : std::uint8_t {
  none,      // `user`, `token_file`, `max_tokens`, `cache_key`
  possible,  // `key`, `signature`, `session`
  likely,    // `credentials`, `DB_PASSWORD_REPLICA`, `Passwort`
  generic,   // `token`, `secret`, `API key`
  specific,  // `client_secret`, `OPENAI_KEY`, `x-api-key`
  password,
};

// `before` is the word before it in a sentence, if there is one.
Secrecy secrecy_of(std::string_view name, std::string_view before = {});

// A looser test than `secrecy_of`, for the names in barkonce's own settings.
bool may_name_secret(std::string_view name);

// Whether what follows this name is an identifier or a checksum, however random it looks.
bool names_identifier(std::string_view name);

}  // namespace barkonce::secrets
