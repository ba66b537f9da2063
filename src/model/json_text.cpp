#include "barkonce/model/json_text.hpp"

#include <algorithm>

#include "barkonce/model/digest.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {

void append_json(std::string& json, std::string_view text) {
  json += '"';
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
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
