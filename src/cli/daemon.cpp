#include "daemon.hpp"

#include <spdlog/spdlog.h>

#include "barkonce/model/text.hpp"
#include "barkonce/system/systemd.hpp"
#include "commands.hpp"

namespace barkonce::cli {
namespace {

constexpr const char* not_reloaded = "not reloaded: the old configuration stays";
constexpr Duration between_renewals = 5s;

bool under_systemd() { return std::getenv("NOTIFY_SOCKET") != nullptr; }

void notify_systemd(const char* state) {
  if (under_systemd()) sd_notify(0, state);
}

}  // namespace

std::string contents(const Settings& settings) {
  return counted(std::ssize(settings.checks), "check") + " and " +
         counted(std::ssize(settings.destinations), "channel");
}

Daemon::Daemon(World& world, Settings settings, std::span<Lock> locks,
               std::function<void(const Settings&)> start_logging)
    : loop_(world.loop()),
      locks_(locks),
      start_logging_(std::move(start_logging)),
      runtime_(world, std::move(settings), Runtime::Mode::daemon),
      control_(runtime_),
      local_users_(runtime_),
      listener_(runtime_),
      watch_(runtime_, [this] { reload(); }) {
  for (const auto& problem : runtime_.settings().problems) spdlog::error("{}", problem);
  feed_watchdog();
  stay_reachable();
  // Until a log has been opened, what is written to it counts as the past. So say "ready" after each
  // check's first run, but do not let a slow one hold that back.
  starting_ = loop_.after(1s, [this] { say_ready(); });
  runtime_.scheduler().run_all([this] { say_ready(); });
}

void Daemon::reload() {
  if (runtime_.leaving()) return;
  notify_systemd("RELOADING=1");
  try {
    const Settings& running = runtime_.settings();
    const Settings saved = load_settings_to_watch(running.file);
    for (const auto& problem : saved.problems) spdlog::error("{}", problem);
    // A file with errors replaces only a configuration that has errors too.
    const bool cut_short = saved.empty && !running.checks.empty();
    const bool usable =
        !cut_short && (saved.problems.empty() || (!running.problems.empty() && saved.can_send()));
    if (usable) {
      if (saved.database != running.database)
        throw std::runtime_error("a change of `database` needs a restart");
      listener_.configure(saved.listen);
      start_logging_(saved);
      runtime_.reload(saved);
      local_users_.renew();
    }
    watch_.saw(saved);
    usable ? spdlog::info("reloaded, with {}", contents(running)) : spdlog::error(not_reloaded);
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    spdlog::error(not_reloaded);
  }
  notify_systemd("READY=1");
}

void Daemon::stop() {
  if (runtime_.leaving()) return;
  notify_systemd("STOPPING=1");
  runtime_.finish([this](bool stored) {
    if (!stored) spdlog::error("stopping with changes that could not be stored");
    status_ = stored ? 0 : exit_failed;
    loop_.stop();
  });
}

void Daemon::say_ready() {
  if (!std::exchange(starting_, nullptr) || runtime_.leaving()) return;
  spdlog::info("barkonce {} is watching, with {}", BARKONCE_VERSION, contents(runtime_.settings()));
  notify_systemd("READY=1");
}

// Whoever deletes the database may delete its lock and socket too. A command would then become a second
// owner.
void Daemon::stay_reachable() {
  renewal_ = loop_.after(between_renewals, [this] {
    if (runtime_.leaving()) return;
    for (Lock& lock : locks_) lock.renew();
    control_.renew();
    local_users_.renew();
    stay_reachable();
  });
}

// From the loop, since it is the loop's health that matters.
void Daemon::feed_watchdog() {
  std::uint64_t microseconds = 0;
  if (!under_systemd() || sd_watchdog_enabled(0, &microseconds) <= 0) return;
  notify_systemd("WATCHDOG=1");
  watchdog_ = loop_.after(Duration{microseconds / 1000 / 3}, [this] { feed_watchdog(); });
}

}  // namespace barkonce::cli
