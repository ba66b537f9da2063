#include "barkonce/logs/outputs.hpp"

#include <algorithm>
#include <filesystem>

#include "barkonce/detect/packing.hpp"
#include "barkonce/logs/source.hpp"
#include "barkonce/model/text.hpp"
#include "files/file.hpp"

namespace barkonce::logs {
namespace {

// In file names, PM2 replaces each UTF-16 unit with a hyphen, except letters, digits, dots and backslashes.
std::string pm2_file_glob(std::string_view name) {
  std::string glob;
  for (const unsigned char c : name) {
    if (c < 0x80) glob += c == '\\' ? '?' : std::isalnum(c) || c == '.' ? char(c) : '-';
    if (c >= 0xC0) glob += c >= 0xF0 ? "--" : "-";
  }
  return glob;
}

}  // namespace

std::optional<std::string> ServiceOutputReader::glob_for(const OutputQuery& query) const {
  const std::string service(query.service);
  // The name comes from a log line, and must not lead to some other file.
  const bool harmless = service.find_first_of("/*?[{\\") == std::string::npos && !service.starts_with('.');
  for (const auto& [name, path] : configured_) {
    if (!names_service(name, service)) continue;
    if (!harmless && path.find("{service}") != std::string::npos) return std::nullopt;
    return replace_all(path, "{service}", service);
  }
  const auto default_output =
      replace_all(std::string(query.default_output), "{pm2_name}", pm2_file_glob(service));
  if (default_output.empty() || query.source.find_first_of("/.") == std::string::npos) return std::nullopt;
  if (!harmless && default_output.find("{name}") != std::string::npos) return std::nullopt;
  return std::filesystem::path(query.source).parent_path() / replace_all(default_output, "{name}", service);
}

OwnOutput ServiceOutputReader::operator()(const OutputQuery& query) {
  constexpr std::uint64_t most = 32 << 10;
  const auto glob = glob_for(query);
  std::string path;
  FileState newest;
  for (const auto& candidate : glob ? expand_glob(*glob) : std::vector<std::string>{}) {
    const auto state = state_of(candidate);
    if (!state || !S_ISREG(state->mode) || state->modified < newest.modified ||
        has_compressed_suffix(candidate))
      continue;
    path = candidate;
    newest = *state;
  }
  // What was written before the run began is about some other run.
  if (path.empty() || (query.since && newest.written() + 2s < *query.since)) return {};
  auto& [start, end] = read_[path];
  if (end != newest.size)
    start = std::max(end < newest.size ? end : 0, newest.size - std::min(newest.size, most));
  end = newest.size;
  try {
    const auto file = File::open(path);
    return {file ? file->bytes(start, end - start) : "", newest.written()};
  } catch (const std::system_error&) {
    return {};  // The crash loop is still reported, without its cause.
  }
}

}  // namespace barkonce::logs
