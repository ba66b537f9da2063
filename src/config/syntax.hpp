#pragma once

#include <toml++/toml.h>

#include <functional>
#include <string_view>

namespace barkonce::config {

using SyntaxError = std::function<void(unsigned line, std::string_view description)>;

// Parses TOML and goes on after errors, so that one bad line does not cost the whole file. A key whose value
// cannot be parsed gets a value of a type that no setting accepts. Other bad lines are left out, as is
// everything under a bad heading. All lines keep their numbers.
toml::table parse_leniently(std::string_view text, const std::string& name, const SyntaxError& report);

}  // namespace barkonce::config
