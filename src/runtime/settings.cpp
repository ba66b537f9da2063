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

// By default, other users may report only if the configuration is system-wide or readable by them.
bool is_for_everyone(const std::string& file) {
  const fs::path path = fs::absolute(file).lexically_normal();
  if (path.string().starts_with("/etc/")) return true;
  std::error_code unreadable;
  const bool readable =
      (fs::status(path, unreadable).permissions() & fs::perms::others_read) != fs::perms::none;
  return readable && path.parent_path() != user_configuration().parent_path();
}

Deadman read_deadman(const config::Section& section) {
  Deadman deadman{.ping = config::read_transport(section),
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
  for (auto& check : settings.checks) {
    check.check->explain_with(settings.causes);
    for (const auto& rule : rules)
      check.fingerprint += rule.pattern + name_of(rule.kind).data() + rule.advice;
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
  std::vector<std::string> path{start};
  do {
    path.push_back(came_from[path.back()]);
  } while (path.back() != start);
  return fmt::to_string(fmt::join(path.rbegin(), path.rend(), " -> "));
}

bool is_usable(const config::Section& section, std::span<const std::string_view> keys_with_defaults) {
  return std::ranges::all_of(section.errors(), [&](const config::KeyError& error) {
    return (error.unknown && error.key.empty()) || std::ranges::count(keys_with_defaults, error.key) > 0;
  });
}

bool Settings::can_send() const { return !std::ranges::all_of(destinations, &Destination::disabled); }

// The path depends only on the file's path, so that the daemon, a shell and cron agree. Each file has its own
// database, since a configuration closes the alerts of checks that it lacks.
std::string default_database(const std::string& file) {
  const fs::path path = fs::absolute(file).lexically_normal();
  const std::string name = path.stem() == "barkonce" ? "state.db" : path.stem().string() + ".db";
  return (path.string().starts_with("/etc/") ? fs::path(system_state_folder) : path.parent_path()) / name;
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

Settings load_settings_to_watch(const std::string& file, config::Secrets secrets) {
  const config::Document document(file, secrets);
  Settings settings = read_settings(document, file);
  if (document.root().empty() && settings.problems.empty()) {
    settings.problems = {file + ": it is empty, so barkonce would watch nothing"};
    settings.knows_database = false;
    settings.destinations.front().disable();
  }
  return settings;
}

Settings read_settings(const config::Document& document, const std::string& file) {
  const config::Section root = document.root();
  Settings settings{.file = file, .database = root.path("database").value_or("")};
  if (!fs::path(settings.database).has_filename()) settings.database = default_database(file);
  settings.local_users = root.flag("local_users").value_or(is_for_everyone(file));
  settings.rules.host = printable(root.text("host").value_or(host_name()));
  settings.rules.retention = root.duration("retention", 1s).value_or(settings.rules.retention);
  read_channels(root, settings);
  read_checks(root, settings);
  read_causes(root, settings);

  // Any error disables these sections, since they could suppress the wrong alerts or listen without TLS.
  const auto accept_if_valid = [&](const config::Section& section, std::string name) {
    if (!section.errors().empty()) settings.disabled.push_back(std::move(name));
    return section.errors().empty();
  };
  for (const auto& section : root.table("maintenance").children()) {
    Maintenance window = read_maintenance(section);
    if (accept_if_valid(section, "maintenance " + window.name))
      settings.rules.maintenance.push_back(std::move(window));
  }
  if (root.has("listen")) {
    settings.listen = read_listen(root.table("listen"));
    if (!accept_if_valid(root.table("listen"), "the listener")) settings.listen.reset();
  }
  if (root.has("deadman")) {
    settings.deadman = read_deadman(root.table("deadman"));
    if (!accept_if_valid(root.table("deadman"), "the deadman")) settings.deadman.reset();
  }

  const config::Section log = root.table("log");
  const std::vector<std::string> levels{"debug", "info", "warning", "error"};
  settings.json_log = log.choice("format", {"text", "json"}) == 1;
  settings.log_level = levels[log.choice("level", levels).value_or(1)];
  const bool has_channels = !root.table("channel").children().empty();
  settings.empty = !has_channels && root.table("check").children().empty() && !root.has("listen");
  settings.problems = document.finish();
  settings.rules.complete = settings.problems.empty();
  settings.has_secrets = root.complete();
  settings.inputs = document.inputs();
  const bool misread = std::ranges::count(root.errors(), "database", &config::KeyError::key) > 0;
  if (misread)
    settings.disabled.push_back(
        fmt::format("`database` (it uses {} instead, so alerts may repeat)", settings.database));
  settings.knows_database = !misread && (has_channels || settings.problems.empty());
  // The channels may be in the part that could not be read. Printing an alert would count as delivering it.
  if (!has_channels && !settings.problems.empty()) settings.destinations.front().disable();
  return settings;
}

}  // namespace barkonce
