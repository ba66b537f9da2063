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

constexpr std::size_t examinations_at_once = 100;

bool is_system_wide(const Settings& settings) {
  return fs::path(settings.database).parent_path() == system_state_folder;
}

std::string user_name() {
  const passwd* user = getpwuid(geteuid());
  return user != nullptr ? user->pw_name : std::to_string(geteuid());
}

// Root can reach what the service cannot. So it becomes the service's user, with the unit's one capability.
void become_the_service() {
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

Remarks examine_database(const Settings& settings, std::map<std::string, ChannelHealth>& health) {
  std::error_code unknown;
  fs::path folder = fs::absolute(settings.database).parent_path();
  while (!fs::exists(folder, unknown) && folder.has_relative_path()) folder = folder.parent_path();
  const std::string& file = settings.database;
  for (const std::string& path : {folder.string(), file, file + ".lock", file + "-wal", file + "-shm"}) {
    if (access(path.c_str(), W_OK) == 0 || errno == ENOENT) continue;
    return {{Remark::problem, fmt::format("cannot write to {}: {}", path, std::strerror(errno)),
             "run barkonce as its owner, give it to $USER with chown, or set another `database`"}};
  }
  try {
    Database database(file, Database::Access::read);
    health = load_health(database);
    Remarks remarks{{Remark::ok, file}};
    for (const auto& [channel, counts] : count_undelivered(database)) {
      if (counts.dead == 0) continue;
      remarks.push_back({Remark::note, counted(counts.dead, "message") + " never reached " + channel,
                         "see `barkonce dead`"});
    }
    return remarks;
  } catch (const StoreError& error) {
    return {{Remark::problem, error.what()}};
  }
}

Remarks examine_daemon(const Settings& settings) {
  const bool as_user = fs::absolute(settings.file) == user_configuration();
  const std::string start = as_user                    ? "systemctl --user enable --now barkonce"
                            : is_system_wide(settings) ? "sudo systemctl enable --now barkonce"
                                                       : "barkonce run -c " + shell_word(settings.file);
  const auto response = ask_owner(settings.database, control::Flush{}, 10s);
  Remarks remarks{{Remark::ok, "running"}};
  if (!response)
    remarks = {{Remark::note, "not running, which is right only if cron or a timer runs `once`", start}};
  if (response && !response->error.empty())
    remarks = {{Remark::problem, response->error, "see its log, and restart it"}};
  if (as_user && access("/run/systemd/system", F_OK) == 0 &&
      access(("/var/lib/systemd/linger/" + user_name()).c_str(), F_OK) != 0) {
    remarks.push_back(
        {Remark::note, "a user's units stop when the user logs out", "loginctl enable-linger $USER"});
  }
  return remarks;
}

// Runs examinations side by side. One that does not end in time is left behind.
class Round {
 public:
  explicit Round(const std::vector<Examination>& all)
      : all_(all), results_(all.size()), deadlines_(all.size()) {
    while (started_ < std::min(all.size(), examinations_at_once)) start(started_++);
    if (!all.empty()) io_.loop().run();
  }

  const Remarks& result(std::size_t index) const { return results_[index]; }

 private:
  void start(std::size_t index) {
    const Duration patience = all_[index].timeout + 10s;
    deadlines_[index] = io_.loop().after(patience, [this, index, patience] {
      end(index, {{Remark::problem, "no answer in " + human_duration(patience),
                   "look for a mount or service that hangs"}});
    });
    io_.loop().post([this, index] {
      all_[index].run(io_, [this, index](Remarks found) { end(index, std::move(found)); });
    });
  }

  void end(std::size_t index, Remarks remarks) {
    if (!std::exchange(deadlines_[index], nullptr)) return;
    results_[index] = std::move(remarks);
    if (started_ < all_.size()) start(started_++);
    if (++ended_ == all_.size()) io_.loop().stop();
  }

  const std::vector<Examination>& all_;
  IoServices io_;
  std::vector<Remarks> results_;
  std::vector<Loop::Handle> deadlines_;
  std::size_t started_ = 0;
  std::size_t ended_ = 0;
};

// Returns how many of them are problems.
std::int64_t print_remarks(const Invocation& invocation, const std::string& subject, Remarks remarks) {
  constexpr std::array kinds{"ok", "note", "problem"};
  constexpr std::array colours{Colour::green, Colour::yellow, Colour::red};
  if (remarks.empty()) remarks.emplace_back();
  for (const Remark& remark : remarks) {
    const auto text = sanitized(remark.text);
    const auto fix = remark.fix.empty() ? "" : replace_all(printable(remark.fix), "$USER", user_name());
    if (invocation.has("--json")) {
      print_json({{"subject", subject}, {"state", kinds[remark.kind]}, {"text", text}, {"fix", fix}});
      continue;
    }
    print_line(fmt::format("{} {}{}{}",
                           coloured(fmt::format("{:<8}", kinds[remark.kind]), colours[remark.kind]),
                           printable(subject), text.empty() ? "" : ": ", text));
    if (!fix.empty()) print_line("         fix: " + fix);
  }
  return std::ranges::count(remarks, Remark::problem, &Remark::kind);
}

int doctor(const Invocation& invocation) {
  const Settings settings = load_settings_to_watch(invocation.configuration());
  if (!settings.problems.empty()) throw config::Invalid(settings.problems);
  if (is_system_wide(settings)) become_the_service();
  std::map<std::string, ChannelHealth> health;
  Remarks whole{{Remark::ok, fmt::format("{}, tried as the user {}", settings.file, user_name())}};
  if (settings.checks.empty() && !settings.listen) whole.push_back({Remark::note, "it has no checks"});
  auto problems = print_remarks(invocation, "configuration", whole);
  problems += print_remarks(invocation, "daemon", examine_daemon(settings));
  problems += print_remarks(invocation, "database", examine_database(settings, health));
  std::fflush(stdout);

  std::vector<Examination> all;
  all.reserve(settings.checks.size() + settings.destinations.size() + 1);
  for (const CheckSettings& check : settings.checks) all.push_back(examine_check(check, settings));
  for (const Destination& each : settings.destinations)
    all.push_back(examine_channel(each, health[each.name]));
  if (settings.deadman) all.push_back(examine_deadman(*settings.deadman));
  const Round round(all);
  for (std::size_t index = 0; index < all.size(); ++index)
    problems += print_remarks(invocation, all[index].subject, round.result(index));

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
