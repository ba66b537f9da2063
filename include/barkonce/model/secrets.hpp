#pragma once

#include <string>
#include <string_view>

namespace barkonce {

// Secrets are remembered for the whole process, so that no path to a log can miss one. Thread-safe.
void remember_secret(std::string_view secret);
void remember_secrets_of_environment();  // Which the programs that we run inherit, and may print.

bool sounds_secret(std::string_view name);  // Of a variable, a header or a parameter.

// Hides remembered secrets, and whatever looks like a key, token or password. Doing it again changes nothing.
std::string mask_secrets(std::string_view text);

std::string masked_value(std::string_view name, std::string_view value);  // Its name may give it away.

// `part` lies within `whole`. A cut can part a secret from what gives it away, so the text around it is read
// too.
std::string masked_part(std::string_view whole, std::string_view part);

// The last `size` bytes. Only a secret that the cut goes through, or parts from its name, is sure to be
// masked.
std::string masked_tail(std::string_view text, std::size_t size);

// Outside text made fit to store and send: one printable line, masked and of bounded length.
std::string quotable(std::string_view bytes, std::size_t limit = 1000);
std::string quotable_last_line(std::string_view output);

// A name that identifies something must stay distinct when masked, so its alias ends in a hash. These three
// ignore remembered secrets, so that all processes agree.
bool holds_secret(std::string_view whole, std::string_view part);
std::string alias_of(std::string_view name);
std::string storable_name(std::string_view name);  // Its alias if it holds a secret, and else itself.

}  // namespace barkonce
