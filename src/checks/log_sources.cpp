#include <fmt/format.h>
#include <unistd.h>

#include "barkonce/checks/log_check.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

// The setting is a path, or `true` for the usual one.
std::optional<std::string> read_location(const config::Section& section, std::string_view key,
                                         const std::string& usual) {
  if (section.type(key) == config::Section::Type::text) return section.path(key);
  return section.flag(key).value_or(false) ? std::optional(usual) : std::nullopt;
}

}  // namespace

LogSources read_log_sources(const config::Section& section) {
  LogSources sources{section.paths("files"), read_location(section, "journal", "")};
  const auto containers = section.texts("containers");
  if (const auto socket = read_location(section, "docker", "/var/run/docker.sock")) {
    sources.docker = {.socket = *socket, .containers = containers};
  } else if (!containers.empty()) {
    section.error("containers", "needs `docker`");
  }
  if (sources.files.empty() && !sources.journal && !sources.docker) {
    section.error("files", "names nothing to read: set `files`, `journal` or `docker`");
  }
  return sources;
}

std::vector<std::string> read_patterns(const config::Section& section, std::string_view key) {
  auto patterns = section.texts(key);
  // Non-breaking spaces are replaced in lines, so they must be in patterns too.
  for (std::string room; auto& pattern : patterns) pattern = with_plain_spaces(pattern, room);
  std::erase_if(patterns, [&](const std::string& pattern) {
    const auto problem = pattern.empty() ? "it is empty" : pattern_problem(pattern);
    if (problem) section.error(key, "has a pattern that is not valid: " + *problem);
    return problem.has_value();
  });
  return patterns;
}

std::vector<Problem> LogSources::diagnose() const {
  std::vector<Problem> problems;
  for (const auto& glob : files) {
    const auto paths = logs::expand_glob(glob);
    if (paths.empty())
      problems.push_back(
          {"no file matches " + glob, "correct `files`, or start the program that writes this log"});
    for (const auto& path : paths) {
      if (access(path.c_str(), R_OK) == 0) continue;
      problems.push_back({path + " may not be read",
                          "add barkonce's user to the file's group; see `ls -l " + shell_word(path) + "`"});
      break;
    }
  }
  if (journal && journal->empty()) {
    const auto system = logs::expand_glob("/{var,run}/log/journal/*/system.journal");
    // A journal in /run cannot even be listed without the right to read it.
    if (system.empty() ? access("/run/systemd/journal/socket", F_OK) == 0
                       : access(system.front().c_str(), R_OK) != 0) {
      problems.push_back({"the system's journal may not be read", "sudo usermod -aG systemd-journal $USER"});
    }
  }
  if (docker && access(docker->socket.c_str(), R_OK | W_OK) != 0 && errno == EACCES) {
    problems.push_back(
        {docker->socket + " may not be used", "sudo usermod -aG docker $USER (this amounts to root)"});
  }
  return problems;
}

}  // namespace barkonce
