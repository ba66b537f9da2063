#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace barkonce {

std::string valid_utf8(std::string_view bytes);  // Each invalid sequence becomes U+FFFD.

// One line of valid UTF-8 that is safe on a terminal: no escape sequences or control characters.
std::string printable(std::string_view bytes);

// Both keep whole characters of valid UTF-8, and end in an ellipsis that counts towards the limit.
std::string cut_bytes(std::string_view text, std::size_t limit);
std::string cut_utf16(std::string_view text, std::size_t limit);
std::size_t utf16_length(std::string_view text);

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);  // ASCII only.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
std::string counted(std::int64_t count, std::string_view noun);  // `1 restart`, `3 restarts`.
std::string shell_word(std::string_view word);                   // Quoted if a shell would need that.
std::string html_escaped(std::string_view text);                 // For text between tags.
std::string xml_escaped(std::string_view text);                  // Also safe in an attribute.

// `*` also matches `/`. A text always matches itself, whatever characters it holds.
bool glob_match(const std::string& glob, const std::string& text);
std::string glob_for(std::string_view text);  // The glob that matches this text alone.

// Whether `word` could be a typing error for `other`.
bool resembles(std::string_view word, std::string_view other);

// The candidate that `word` is most likely a misspelling of.
std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace barkonce
