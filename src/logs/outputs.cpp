#include "barkonce/logs/outputs.hpp"

#include <algorithm>
#include <filesystem>

#include "barkonce/logs/source.hpp"
#include "barkonce/model/text.hpp"
#include "file.hpp"

namespace barkonce::logs {

std::optional<std::string> Outputs::glob_for(const OutputQuery& query) const {
  const std::string service(query.service);
  // The name comes from a log line, and must not lead to some other file.
  const bool harmless = service.find_first_of("/*?[{\\") == std::string::npos && !service.starts_with('.');
  for (const auto& [name, path] : configured_) {
    if (!glob_match(name, service) && !glob_match(name + ".service", service)) continue;
    if (!harmless && path.find("{service}") != std::string::npos) return std::nullopt;
    return replace_all(path, "{service}", service);
  }
  if (query.habitual.empty() || !harmless || query.source.find_first_of("/.") == std::string::npos)
    return std::nullopt;
  return std::filesystem::path(query.source).parent_path() /
         replace_all(std::string(query.habitual), "{name}", service);
}

std::string Outputs::operator()(const OutputQuery& query) {
  constexpr std::uint64_t most = 32 << 10;
  const auto glob = glob_for(query);
  std::string path;
  FileState newest;
  for (const auto& candidate : glob ? expand(*glob) : std::vector<std::string>{}) {
    const auto state = state_of(candidate);
    if (!state || !S_ISREG(state->mode) || state->modified < newest.modified || candidate.ends_with(".gz"))
      continue;
    path = candidate;
    newest = *state;
  }
  // What was written before the run began is about some other run.
  if (path.empty() ||
      (query.since && std::chrono::nanoseconds(newest.modified) + 2s < query.since->time_since_epoch()))
    return {};
  const auto file = File::open(path);
  const auto before = std::exchange(read_[path], newest.size);
  const auto start = std::max(before <= newest.size ? before : 0, newest.size - std::min(newest.size, most));
  try {
    return file ? file->bytes(start, newest.size - start) : "";
  } catch (const std::system_error&) {
    return {};  // The loop is still worth telling without its cause.
  }
}

}  // namespace barkonce::logs
