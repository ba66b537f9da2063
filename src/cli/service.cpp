#include "service.hpp"

#include <spdlog/spdlog.h>

#include "barkonce/model/text.hpp"
#include "barkonce/system/systemd.hpp"
#include "commands.hpp"

namespace barkonce::cli {
namespace {

constexpr const char* not_reloaded = "not reloaded: the old configuration stays";

bool under_systemd() { return std::getenv("NOTIFY_SOCKET") != nullptr; }

void notify_systemd(const char* state) {
  if (under_systemd()) sd_notify(0, state);
}

}  // namespace

std::string contents(const Settings& settings) {
  return counted(std::ssize(settings.checks), "check") + " and " +
         counted(std::ssize(settings.destinations), "channel");
}

Service::Service(IoServices& io, Settings settings, std::span<Lock> locks,
                 std::function<void(const Settings&)> start_logging)
    : start_logging_(std::move(start_logging)),
      daemon_(io, std::move(settings), locks, [this] { reload(); }) {
  for (const auto& problem : runtime_.settings().problems) spdlog::error("{}", problem);
  ping_watchdog();
  // Lines written before a log is first opened are skipped. So readiness is reported after every check's
  // first run, or after a second if a check is slow.
  starting_ = runtime_.loop().after(1s, [this] { notify_ready(); });
  daemon_.run_checks([this] { notify_ready(); });
}

void Service::reload() {
  if (runtime_.stopping()) return;
  notify_systemd("RELOADING=1");
  try {
    const Settings& running = runtime_.settings();
    const Settings saved = load_settings_to_watch(running.file);
    for (const auto& problem : saved.problems) spdlog::error("{}", problem);
    // A file with errors replaces only a configuration that has errors too.
    const bool truncated = saved.empty && !running.checks.empty();
    const bool usable =
        !truncated && (saved.problems.empty() || (!running.problems.empty() && saved.can_send()));
    if (usable) {
      if (saved.database != running.database)
        throw std::runtime_error("a change of `database` needs a restart");
      listener_.configure(saved.listen);
      start_logging_(saved);
      daemon_.apply(saved);
    }
    daemon_.files_read(saved);
    usable ? spdlog::info("reloaded, with {}", contents(running)) : spdlog::error(not_reloaded);
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    spdlog::error(not_reloaded);
  }
  notify_systemd("READY=1");
}

void Service::stop() {
  if (runtime_.stopping()) return;
  notify_systemd("STOPPING=1");
  daemon_.stop([this](bool stored) {
    if (!stored) spdlog::error("stopping with changes that could not be stored");
    status_ = stored ? 0 : exit_failed;
    runtime_.loop().stop();
  });
}

void Service::notify_ready() {
  if (!std::exchange(starting_, nullptr) || runtime_.stopping()) return;
  spdlog::info("barkonce {} is watching, with {}", BARKONCE_VERSION, contents(runtime_.settings()));
  notify_systemd("READY=1");
}

// This runs on the loop, so that systemd notices if the loop hangs.
void Service::ping_watchdog() {
  std::uint64_t microseconds = 0;
  if (!under_systemd() || sd_watchdog_enabled(0, &microseconds) <= 0) return;
  notify_systemd("WATCHDOG=1");
  watchdog_ = runtime_.loop().after(Duration{microseconds / 1000 / 3}, [this] { ping_watchdog(); });
}

}  // namespace barkonce::cli
