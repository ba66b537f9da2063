#pragma once

#include <cstdint>
#include <string_view>

namespace barkonce::secrets {

// What a name says of its value, from the least to the most secret.
enum class Sense : std::uint8_t {
  none,      // `user`, `token_file`, `max_tokens`, `cache_key`
  possible,  // `key`, `signature`, `session`
  likely,    // `credentials`, `DB_PASSWORD_REPLICA`, `Passwort`
  generic,   // `token`, `secret`, `API key`
  specific,  // `client_secret`, `OPENAI_KEY`, `x-api-key`
  password,
};

// `before` is the word before it in a sentence, if there is one.
Sense sense_of(std::string_view name, std::string_view before = {});

// A wider net, for the names in barkonce's own settings.
bool may_name_secret(std::string_view name);

// Whether what follows this name is an identifier or a checksum, however random it looks.
bool names_identifier(std::string_view name);

}  // namespace barkonce::secrets
