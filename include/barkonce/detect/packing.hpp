#pragma once

#include <string_view>

namespace barkonce {

// Returns the name that a file had before it was compressed.
inline std::string_view without_compressed_suffix(std::string_view name) {
  for (const std::string_view suffix :
       {".gz", ".xz", ".zst", ".zstd", ".bz2", ".lz4", ".lz", ".lzma", ".Z", ".zip", ".lzo", ".br"}) {
    if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  return name;
}

inline bool has_compressed_suffix(std::string_view name) {
  return without_compressed_suffix(name).size() < name.size();
}

}  // namespace barkonce
