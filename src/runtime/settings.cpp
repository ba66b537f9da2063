#include "barkonce/runtime/settings.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "barkonce/config/endpoint.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/runtime/places.hpp"
#include "reading.hpp"

namespace barkonce {
namespace {

namespace fs = std::filesystem;

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name[0] != '\0' ? name.data() : "localhost";
}

// It follows from the file alone, so that the daemon, a shell and cron agree. Each file has its own, since
// a configuration closes the alerts of checks that it lacks.
std::string default_database(const std::string& file) {
  const fs::path path = fs::absolute(file).lexically_normal();
  const std::string name = path.stem() == "barkonce" ? "state.db" : path.stem().string() + ".db";
  return (path.string().starts_with("/etc/") ? fs::path(system_state_folder) : path.parent_path()) / name;
}

Deadman read_deadman(const config::Section& section) {
  Deadman deadman{.ping = config::read_route(section),
                  .every = section.duration("every", 100ms).value_or(1min)};
  deadman.ping.url = config::read_url(section, "url").text();
  deadman.ping.method = config::read_method(section, "POST");
  deadman.ping.headers = config::read_headers(section);
  deadman.ping.timeout = 10s;
  return deadman;
}

// A change of the rules is a change of every check's settings.
void read_causes(const config::Section& root, Settings& settings) {
  const auto rules = read_cause_rules(root);
  settings.causes = Causes(rules);
  for (auto& one : settings.checks) {
    one.check->explain_with(settings.causes);
    for (const auto& rule : rules) one.fingerprint += rule.pattern + name_of(rule.kind).data() + rule.advice;
  }
}

}  // namespace

bool expect_name(const config::Section& section, std::string_view key, const std::string& name,
                 const std::vector<std::string>& known, std::string_view what) {
  if (std::ranges::find(known, name) != known.end()) return true;
  const auto guess = nearest(name, known);
  section.error(key, fmt::format("there is no {} \"{}\"{}", what, name,
                                 guess ? fmt::format("; did you mean \"{}\"?", *guess) : ""));
  return false;
}

std::string cycle_through(const std::string& start, const std::multimap<std::string, std::string>& edges) {
  std::map<std::string, std::string> came_from;
  for (std::vector<std::string> pending{start}; !pending.empty() && !came_from.contains(start);) {
    const std::string node = std::move(pending.back());
    pending.pop_back();
    for (auto [edge, end] = edges.equal_range(node); edge != end; ++edge) {
      if (came_from.emplace(edge->second, node).second) pending.push_back(edge->second);
    }
  }
  if (!came_from.contains(start)) return {};
  std::vector<std::string> way{start};
  do {
    way.push_back(came_from[way.back()]);
  } while (way.back() != start);
  return fmt::to_string(fmt::join(way.rbegin(), way.rend(), " -> "));
}

std::string find_configuration(const std::string& given) {
  if (!given.empty()) return given;
  if (auto named = environment("BARKONCE_CONFIG"); !named.empty()) return named;
  const fs::path own = user_configuration();
  std::error_code unreadable;
  return fs::exists(own, unreadable) ? own.string() : system_configuration;
}

Settings load_settings(const std::string& file, config::Secrets secrets) {
  return read_settings(config::Document(file, secrets), file);
}

Settings read_settings(const config::Document& document, const std::string& file) {
  const config::Section root = document.root();
  Settings settings{.file = file, .database = root.path("database").value_or(default_database(file))};
  settings.rules.host = printable(root.text("host").value_or(host_name()));
  settings.rules.retention = root.duration("retention", 1s).value_or(settings.rules.retention);
  settings.destinations = read_channels(root);
  read_checks(root, settings);
  read_causes(root, settings);
  for (const auto& section : root.table("maintenance").children())
    settings.rules.maintenance.push_back(read_maintenance(section));
  if (root.has("listen")) settings.listen = read_listen(root.table("listen"));
  if (root.has("deadman")) settings.deadman = read_deadman(root.table("deadman"));

  const config::Section log = root.table("log");
  const std::vector<std::string> levels{"debug", "info", "warning", "error"};
  settings.json_log = log.choice("format", {"text", "json"}) == 1;
  settings.log_level = levels[log.choice("level", levels).value_or(1)];
  document.finish();
  return settings;
}

}  // namespace barkonce
