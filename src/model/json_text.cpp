#include "barkonce/model/json_text.hpp"

#include <algorithm>
#include <array>

#include "barkonce/model/crypto.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

constexpr auto needs_no_escape = [] {
  std::array<bool, 256> bytes{};
  for (char c = ' '; c <= '~'; ++c) bytes[c] = c != '"' && c != '\\';
  return bytes;
}();

}  // namespace

void append_json(std::string& json, std::string_view text) {
  json += '"';
  if (std::ranges::all_of(text, [](unsigned char c) { return needs_no_escape[c]; })) {
    json += text;
  } else {
    for (const char c : valid_utf8(text)) {
      if (c == '"' || c == '\\') json += '\\';
      static_cast<unsigned char>(c) < ' ' ? json += "\\u00" + hex({&c, 1}) : json += c;
    }
  }
  json += '"';
}

}  // namespace barkonce
