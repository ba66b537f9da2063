// What `init` looks for, and the checks that it writes for what it finds.
#include <fmt/format.h>
#include <pwd.h>
#include <re2/re2.h>
#include <unistd.h>

#include "barkonce/logs/source.hpp"
#include "barkonce/runtime/places.hpp"
#include "barkonce/system/read_file.hpp"
#include "init.hpp"

namespace barkonce::cli {
namespace {

using Paths = std::vector<std::string>;

constexpr const char* loops_check = R"(
# A service that keeps crashing pages once, with the line that says why.
[check.loops]
kind = "crashloop"
{})";

constexpr const char* no_loops_check = R"(
# No supervisor's log was found. Name yours, and a service that keeps crashing pages once.
# [check.loops]
# kind = "crashloop"
# files = ["/var/log/supervisor/supervisord.log"]
)";

constexpr const char* units_check = R"(
# A unit that failed without looping. It waits, so that a deploy pages no one and a loop's cause comes first.
[check.units]
kind = "systemd"
{}fire_after = "3m"
severity = "warning"
repeat = "never"
)";

constexpr const char* machine_checks = R"(
[check.disk]
kind = "disk"
fire_after = "5m"

[check.memory]
kind = "memory"
fire_after = "5m"
)";

// conf/examples/openclaw.toml explains these, and a test keeps the two the same.
constexpr const char* openclaw_log_checks = R"toml(
# Out of credit, OpenClaw keeps running and does nothing.
[check.openclaw-billing]
kind = "log"
{0}patterns = [
  '(fallback decision|failover decision|auth profile failure state updated).*\breason=billing\b',
  '"(reason|failoverReason)": ?"billing"',
  '(run agent end|agent failed before reply|lane task error):.*returned a billing error',
  'All models failed \(.*\(billing\)',
  # OpenClaw calls a weekly or an organisation's spending limit a rate limit.
  '(fallback.decision|failover.decision|All models failed).*((detail=|rawError=|: |"status":)(HTTP )?402\b|spend(ing)? limit)',
]
ignore = ['openrouter_in_flight_budget']    # This 402 passes in seconds.
window = "30m"

# Likewise when its key is refused or its login has expired.
[check.openclaw-auth]
kind = "log"
{0}patterns = [
  '(fallback.decision|failover.decision|auth.profile.failure|run.agent.end).*[rR]eason(=|": ?")auth(_permanent)?\b',
  'All models failed \(.*\(auth(_permanent)?\)',
  'OAuth token refresh failed for \S+:',
]
window = "30m"

# After three unclean starts it runs with its channels off.
[check.openclaw-safe-mode]
kind = "log"
{0}patterns = ['restart-loop breaker tripped']
clear_patterns = ['restart-loop breaker recovered']
)toml";

constexpr const char* openclaw_exit = "fatal_exits = [78]    # On a bad configuration OpenClaw stays down.\n";

constexpr const char* openclaw_probe = R"(
# For what the others miss. It waits, so that a restart pages no one and a cause comes first.
[check.openclaw-ready]
kind = "http"
url = "http://127.0.0.1:{}/readyz"
expect = {{ body_absent = '"suppressed": ?\[\s*[^\]\s]' }}
fire_after = "3m"
depends_on = [{}]
)";

Paths existing(const Paths& globs) {
  Paths found;
  for (const auto& glob : globs) {
    for (auto& path : logs::expand_glob(glob)) {
      if (std::ranges::count(found, path) == 0) found.push_back(std::move(path));
    }
  }
  return found;
}

std::string toml_list(const Paths& texts) {
  std::string list;
  for (const auto& text : texts) list += (list.empty() ? "" : ", ") + toml_string(text);
  return list;
}

// Puts the globs under $HOME, and under sudo also under the home of $SUDO_USER.
Paths at_home(std::initializer_list<const char*> globs) {
  Paths homes{environment("HOME")};
  if (const passwd* invoker = geteuid() == 0 ? getpwnam(environment("SUDO_USER").c_str()) : nullptr)
    homes.emplace_back(invoker->pw_dir);
  Paths all;
  for (const auto& home : homes) {
    for (const char* glob : globs) all.push_back(home + "/" + glob);
  }
  return all;
}

Paths under(const char* variable, const char* name, Paths otherwise = {}) {
  if (const auto folder = environment(variable); !folder.empty())
    otherwise.insert(otherwise.begin(), folder + "/" + name);
  return otherwise;
}

// The order of precedence is OpenClaw's. Its configuration is JSON5, in which `port` may have no quotes.
std::string openclaw_port(const Paths& units) {
  std::string port;
  const auto find = [&](const Paths& files, const char* pattern) {
    return std::ranges::any_of(files, [&](const std::string& file) {
      return RE2::PartialMatch(read_file(file).value_or(""), pattern, &port);
    });
  };
  const bool found = find(units, R"(--port[ ="']+(\d+))") ||
                     find(units, R"(OPENCLAW_GATEWAY_PORT="?(\d+))") ||
                     RE2::FullMatch(environment("OPENCLAW_GATEWAY_PORT"), R"((\d+))", &port) ||
                     find(at_home({".openclaw/openclaw.json"}),
                          R"(\bgateway"?\s*:\s*\{(?:[^{}]|\{[^{}]*\})*?\bport"?\s*:\s*(\d+))");
  return found ? port : "18789";
}

// Empty if OpenClaw is not installed.
std::string openclaw_checks(bool journal, bool loops) {
  auto units = at_home({".config/systemd/user/openclaw-gateway*.service"});
  units.emplace_back("/etc/systemd/system/openclaw-gateway*.service");
  units = existing(units);
  if (units.empty() && existing(at_home({".openclaw"})).empty()) return "";

  // A missing source would make the checks fail. The name of OpenClaw's folder may end in a user id.
  const bool by_journal = journal && !units.empty();
  const Paths files{"/tmp/openclaw{,-[0-9]*}/openclaw-*.log"};
  std::string sources = by_journal ? "journal = true\n" : "";
  if (!by_journal || !existing(files).empty()) sources += "files = [" + toml_list(files) + "]\n";
  std::string checks = fmt::format(openclaw_log_checks, sources);
  Paths causes{"openclaw-safe-mode"};
  if (loops) causes.emplace_back("loops/openclaw*");
  return checks + fmt::format(openclaw_probe, openclaw_port(units), toml_list(causes));
}

}  // namespace

Discovery discover_services() {
  Discovery discovery;
  const auto detect = [&](const char* what, const Paths& globs) {
    Paths found = existing(globs);
    if (!found.empty()) discovery.found.emplace_back(what);
    return found;
  };

  // The journal is detected by its socket, since a user may be unable to list its files.
  const bool journal = !detect("the journal", {"/run/systemd/journal/socket"}).empty();
  Paths files = journal ? Paths{} : detect("syslog", {"/var/log/syslog"});
  for (const Paths& logs :
       {detect("supervisord", {"/var/log/supervisor/supervisord.log", "/var/log/supervisord.log"}),
        detect("PM2", under("PM2_HOME", "pm2.log", at_home({".pm2/pm2.log"})))}) {
    files.insert(files.end(), logs.begin(), logs.end());
  }
  const Paths docker = detect("Docker", under("XDG_RUNTIME_DIR", "docker.sock", {"/var/run/docker.sock"}));
  discovery.docker = !docker.empty();

  std::string sources = journal ? "journal = true\n" : "";
  if (!files.empty()) sources += "files = [" + toml_list(files) + "]\n";
  if (discovery.docker) sources += "docker = " + toml_string(docker.front()) + "\n";
  discovery.checks = sources.empty() ? no_loops_check : fmt::format(loops_check, sources);

  const std::string openclaw = openclaw_checks(journal, !sources.empty());
  if (journal && !openclaw.empty()) discovery.checks += openclaw_exit;
  // A unit that another check has alerted on should not page again.
  std::string exceptions = openclaw.empty() ? "" : "ignore = [\"openclaw-gateway*\"]\n";
  if (!sources.empty()) exceptions += "depends_on = [\"loops/{instance}\"]\n";
  // The system's service cannot reach a user's manager.
  if (geteuid() != 0 && !detect("user units", under("XDG_RUNTIME_DIR", "systemd/private")).empty()) {
    discovery.checks += fmt::format(units_check, "user = true\n" + exceptions);
  } else if (!existing({"/run/systemd/system"}).empty() &&
             !detect("system units", {"/run/dbus/system_bus_socket"}).empty()) {
    discovery.checks += fmt::format(units_check, exceptions);
  }
  if (!openclaw.empty()) discovery.found.emplace_back("OpenClaw");
  discovery.checks += openclaw + machine_checks;
  return discovery;
}

}  // namespace barkonce::cli
