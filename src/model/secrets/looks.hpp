#pragma once

#include <cstdint>
#include <string_view>

namespace barkonce::secrets {

// What a value looks like, from the least to the most like a secret. Each kind of place masks from some look
// on.
enum class Look : std::uint8_t {
  ordinary,  // `expired`, `ECONNREFUSED`, `${TOKEN}`, `/run/key`, `401`: never masked
  term,      // `invalid_grant`, `ORA-01017`, `vault.example.org`, `4096`, a word in another script
  word,      // `swordfish`
  compound,  // `db-credentials`, `mysecret`
  numbered,  // `db-credentials-v2`
  mixed,     // `hunter2`, `P@ssword`
  uuid,
  hash,
  random,
};

Look look_of(std::string_view value);
bool tells_of_failure(std::string_view words);
bool is_random(std::string_view value);  // Surely enough to be masked with no other sign.

}  // namespace barkonce::secrets
