#include "names.hpp"

#include <algorithm>

#include "barkonce/detect/packing.hpp"

namespace barkonce::logs {
namespace {

bool is_separator(char c) { return c == '.' || c == '-' || c == '_' || c == '~'; }
bool is_numeral(char c) { return c >= '0' && c <= '9'; }

// Adds `stem` up to each of its separators, with `extension` after that.
void add_prefixes(std::string_view stem, std::string_view extension, bool numbers_only,
                  std::vector<std::string>& paths) {
  const auto name = stem.rfind('/') + 1;
  for (auto end = stem.size(); end-- > name + 1;) {
    if (is_separator(stem[end])) {
      paths.emplace_back(stem.substr(0, end)).append(extension);
    } else if (numbers_only && !is_numeral(stem[end])) {
      return;
    }
  }
}

std::pair<std::string_view, std::string_view> split_extension(std::string_view path) {
  path = without_compressed_suffix(path);
  const auto dot = path.find_last_of("./");
  if (dot == std::string_view::npos || path[dot] != '.') return {path, ""};
  return {path.substr(0, dot), path.substr(dot)};
}

std::vector<std::string> prefixes_of(const std::string& path, bool numbers_only) {
  std::vector<std::string> paths;
  if (has_compressed_suffix(path)) paths.emplace_back(without_compressed_suffix(path));
  add_prefixes(without_compressed_suffix(path), "", numbers_only, paths);
  return paths;
}

}  // namespace

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }
std::string name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string> originals_of(const std::string& path) {
  auto paths = prefixes_of(path, true);
  const auto [stem, extension] = split_extension(path);
  std::vector<std::string> inner;
  if (!extension.empty()) add_prefixes(stem, extension, true, inner);
  // `worker-2.log` is more likely a log of its own.
  constexpr std::size_t date_size = 8;
  for (auto& original : inner) {
    const auto number = stem.substr(original.size() - extension.size());
    if (number.starts_with('.') || number.size() > date_size) paths.push_back(std::move(original));
  }
  return paths;
}

std::vector<std::string> possible_originals_of(const std::string& path) {
  auto paths = prefixes_of(path, false);
  if (const auto [stem, extension] = split_extension(path); !extension.empty())
    add_prefixes(stem, extension, false, paths);
  return paths;
}

bool named_alike(std::string_view one, std::string_view other) {
  const auto shape = [](std::string_view name) {
    std::string rest(without_compressed_suffix(name));
    std::erase_if(rest, is_numeral);
    return rest;
  };
  return shape(one) == shape(other);
}

}  // namespace barkonce::logs
