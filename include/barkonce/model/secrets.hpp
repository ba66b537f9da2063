#pragma once

#include <string>
#include <string_view>

namespace barkonce {

// Secrets are remembered for the whole process, so that no path to a log can miss one. Thread-safe.
void remember_secret(std::string_view secret);

bool sounds_secret(std::string_view name);  // Of a variable, a header or a parameter.

// Hides remembered secrets, and whatever looks like a key, token or password.
std::string mask_secrets(std::string_view text);

// Outside text made fit to store and send: one printable line, masked and of bounded length.
std::string quotable(std::string_view bytes, std::size_t limit = 1000);

}  // namespace barkonce
