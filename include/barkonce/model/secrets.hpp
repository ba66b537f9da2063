#pragma once

#include <string>
#include <string_view>

namespace barkonce {

// Secrets are remembered for the whole process, so that no path to a log can miss one. Thread-safe.
void remember_secret(std::string_view secret);
void remember_secrets_of_environment();  // Child processes inherit these, and may print them.

bool is_secret_name(std::string_view name);  // For the name of a variable, a header or a parameter.

// Masks remembered secrets, and whatever looks like a key, token or password. It is idempotent.
std::string mask_secrets(std::string_view text);

std::string masked_value(std::string_view name, std::string_view value);  // Uses the name as context.

// Masks `part`, which must lie within `whole`. The text around it is read as context.
std::string masked_part(std::string_view whole, std::string_view part);

// The last `size` bytes. Only the secrets near the cut are masked, so the caller must still mask the rest.
std::string masked_tail(std::string_view text, std::size_t size);

// Makes untrusted text safe to store and send: one printable line, masked and of bounded length.
std::string sanitized(std::string_view bytes, std::size_t limit = 1000);
std::string sanitized_last_line(std::string_view output);

// A name that identifies something must stay distinct when masked, so its alias ends in a hash. These three
// ignore remembered secrets, so that all processes agree.
bool holds_secret(std::string_view whole, std::string_view part);
std::string alias_of(std::string_view name);
std::string storable_name(std::string_view name);  // Its alias if it holds a secret, or else the name.

}  // namespace barkonce
