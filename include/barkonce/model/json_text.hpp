#pragma once

#include <string>
#include <string_view>

namespace barkonce {

// Appends `text` as a JSON string, for the paths on which building a document would cost too much.
void append_json(std::string& json, std::string_view text);

}  // namespace barkonce
