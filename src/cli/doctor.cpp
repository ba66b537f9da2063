#include "doctor.hpp"

#include <fmt/format.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

#include "barkonce/model/json.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/runtime/places.hpp"
#include "barkonce/store/history.hpp"
#include "barkonce/store/state.hpp"
#include "commands.hpp"
#include "output.hpp"

namespace barkonce::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t concurrent_probes = 100;

bool is_system_wide(const Settings& settings) {
  return fs::path(settings.database).parent_path() == system_state_folder;
}

// Root can read what the service cannot, so root switches to the service's user and its one capability.
void become_service_user() {
  struct stat folder {};
  if (geteuid() != 0 || stat(system_state_folder, &folder) != 0 || folder.st_uid == 0) return;
  const passwd* user = getpwuid(folder.st_uid);
  if (user == nullptr || prctl(PR_CAPBSET_READ, CAP_DAC_READ_SEARCH) != 1 ||
      prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) != 0) {
    return;
  }
  constexpr unsigned read_all = 1U << CAP_DAC_READ_SEARCH;
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> capabilities{{{read_all, read_all, read_all}}};
  if (initgroups(user->pw_name, user->pw_gid) != 0 || setgid(user->pw_gid) != 0 ||
      setuid(user->pw_uid) != 0 || syscall(SYS_capset, &header, capabilities.data()) != 0 ||
      prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_DAC_READ_SEARCH, 0, 0) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot become the service's user");
  }
}

Diagnostics diagnose_database(const Settings& settings, std::map<std::string, ChannelHealth>& health) {
  std::error_code unknown;
  fs::path folder = fs::absolute(settings.database).parent_path();
  while (!fs::exists(folder, unknown) && folder.has_relative_path()) folder = folder.parent_path();
  const std::string& file = settings.database;
  for (const std::string& path : {folder.string(), file, file + ".lock", file + "-wal", file + "-shm"}) {
    if (access(path.c_str(), W_OK) == 0 || errno == ENOENT) continue;
    return {{Diagnostic::problem, fmt::format("cannot write to {}: {}", path, std::strerror(errno)),
             "run barkonce as its owner, give it to $USER with chown, or set another `database`"}};
  }
  try {
    Database database(file, Database::Access::read);
    health = load_health(database);
    Diagnostics diagnostics{{Diagnostic::ok, file}};
    for (const auto& [channel, counts] : count_undelivered(database)) {
      if (counts.dead == 0) continue;
      diagnostics.push_back({Diagnostic::note, counted(counts.dead, "message") + " never reached " + channel,
                             "see `barkonce dead`"});
    }
    return diagnostics;
  } catch (const StoreError& error) {
    return {{Diagnostic::problem, error.what()}};
  }
}

Diagnostics diagnose_daemon(const Settings& settings) {
  const bool as_user = fs::absolute(settings.file) == user_configuration();
  const std::string start = as_user                    ? "systemctl --user enable --now barkonce"
                            : is_system_wide(settings) ? "sudo systemctl enable --now barkonce"
                                                       : "barkonce run -c " + shell_word(settings.file);
  const auto response = ask_owner(settings.database, control::Flush{}, 10s);
  Diagnostics diagnostics{{Diagnostic::ok, "running"}};
  if (!response)
    diagnostics = {
        {Diagnostic::note, "not running, which is right only if cron or a timer runs `once`", start}};
  if (response && !response->error.empty())
    diagnostics = {{Diagnostic::problem, response->error, "see its log, and restart it"}};
  if (as_user && access("/run/systemd/system", F_OK) == 0 &&
      access(("/var/lib/systemd/linger/" + user_name(geteuid())).c_str(), F_OK) != 0) {
    diagnostics.push_back(
        {Diagnostic::note, "a user's units stop when the user logs out", "loginctl enable-linger $USER"});
  }
  return diagnostics;
}

// Runs probes concurrently. A probe that does not finish in time is abandoned and counts as a problem.
class ProbeRunner {
 public:
  explicit ProbeRunner(const std::vector<Probe>& probes)
      : probes_(probes), results_(probes.size()), deadlines_(probes.size()) {
    while (started_ < std::min(probes.size(), concurrent_probes)) start(started_++);
    if (!probes.empty()) io_.loop().run();
  }

  const Diagnostics& result(std::size_t index) const { return results_[index]; }

 private:
  void start(std::size_t index) {
    const Duration timeout = probes_[index].timeout + 10s;
    deadlines_[index] = io_.loop().after(timeout, [this, index, timeout] {
      end(index, {{Diagnostic::problem, "no answer in " + human_duration(timeout),
                   "look for a mount or service that hangs"}});
    });
    io_.loop().post([this, index] {
      probes_[index].run(io_, [this, index](Diagnostics found) { end(index, std::move(found)); });
    });
  }

  void end(std::size_t index, Diagnostics diagnostics) {
    if (!std::exchange(deadlines_[index], nullptr)) return;
    results_[index] = std::move(diagnostics);
    if (started_ < probes_.size()) start(started_++);
    if (++ended_ == probes_.size()) io_.loop().stop();
  }

  const std::vector<Probe>& probes_;
  IoServices io_;
  std::vector<Diagnostics> results_;
  std::vector<Loop::Handle> deadlines_;
  std::size_t started_ = 0;
  std::size_t ended_ = 0;
};

// Returns the number of problems.
std::int64_t print_diagnostics(const Invocation& invocation, const std::string& subject,
                               Diagnostics diagnostics) {
  constexpr std::array kinds{"ok", "note", "problem"};
  constexpr std::array colours{Colour::green, Colour::yellow, Colour::red};
  if (diagnostics.empty()) diagnostics.emplace_back();
  for (const Diagnostic& diagnostic : diagnostics) {
    const auto text = sanitized(diagnostic.text);
    const auto fix =
        diagnostic.fix.empty() ? "" : replace_all(printable(diagnostic.fix), "$USER", user_name(geteuid()));
    if (invocation.has("--json")) {
      print_json({{"subject", subject}, {"state", kinds[diagnostic.kind]}, {"text", text}, {"fix", fix}});
      continue;
    }
    print_line(fmt::format("{} {}{}{}",
                           coloured(fmt::format("{:<8}", kinds[diagnostic.kind]), colours[diagnostic.kind]),
                           printable(subject), text.empty() ? "" : ": ", text));
    if (!fix.empty()) print_line("         fix: " + fix);
  }
  return std::ranges::count(diagnostics, Diagnostic::problem, &Diagnostic::kind);
}

int doctor(const Invocation& invocation) {
  const Settings settings = require_valid(load_settings_to_watch(invocation.configuration()));
  if (is_system_wide(settings)) become_service_user();
  std::map<std::string, ChannelHealth> health;
  Diagnostics configuration{
      {Diagnostic::ok, fmt::format("{}, tried as the user {}", settings.file, user_name(geteuid()))}};
  if (settings.checks.empty() && !settings.listen)
    configuration.push_back({Diagnostic::note, "it has no checks"});
  auto problems = print_diagnostics(invocation, "configuration", configuration);
  problems += print_diagnostics(invocation, "daemon", diagnose_daemon(settings));
  problems += print_diagnostics(invocation, "database", diagnose_database(settings, health));
  std::fflush(stdout);

  std::vector<Probe> probes;
  probes.reserve(settings.checks.size() + settings.destinations.size() + 1);
  for (const CheckSettings& check : settings.checks) probes.push_back(check_probe(check, settings));
  for (const Destination& each : settings.destinations)
    probes.push_back(channel_probe(each, health[each.name]));
  if (settings.deadman) probes.push_back(deadman_probe(*settings.deadman));
  const ProbeRunner runner(probes);
  for (std::size_t index = 0; index < probes.size(); ++index)
    problems += print_diagnostics(invocation, probes[index].subject, runner.result(index));

  if (!invocation.has("--json"))
    print_line("\n" + (problems == 0 ? "No problems" : counted(problems, "problem")) + ".");
  return problems == 0 ? 0 : exit_failed;
}

}  // namespace

Subcommand doctor_command() {
  return {"doctor",
          "Find what would leave barkonce blind or mute",
          doctor,
          {json_flag},
          "It runs each check once and tries each channel, but sends no message and stores nothing.\n"
          "It exits 1 if it finds a problem. A check that is merely failing is not one."};
}

}  // namespace barkonce::cli
