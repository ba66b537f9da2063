#pragma once

#include <cstdint>
#include <string_view>

namespace barkonce::secrets {

// The form of a value, from the least to the most like a secret. Each context has a least shape to mask.
enum class Shape : std::uint8_t {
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

Shape shape_of(std::string_view value);
bool mentions_failure(std::string_view words);
bool is_random(std::string_view value);  // Random enough to be masked without any context.

}  // namespace barkonce::secrets
