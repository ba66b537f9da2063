#include "daemon.hpp"

#include <spdlog/spdlog.h>

#include "barkonce/model/text.hpp"
#include "barkonce/system/systemd.hpp"
#include "commands.hpp"

namespace barkonce::cli {
namespace {

bool under_systemd() { return std::getenv("NOTIFY_SOCKET") != nullptr; }

void notify_systemd(const char* state) {
  if (under_systemd()) sd_notify(0, state);
}

}  // namespace

std::string contents(const Settings& settings) {
  return counted(std::ssize(settings.checks), "check") + " and " +
         counted(std::ssize(settings.destinations), "channel");
}

Daemon::Daemon(World& world, Settings settings, std::function<Settings()> read_again)
    : loop_(world.loop()),
      read_again_(std::move(read_again)),
      runtime_(world, std::move(settings), Runtime::Mode::daemon),
      control_(runtime_),
      listener_(runtime_) {
  feed_watchdog();
  // Until a log has been opened, what is written to it counts as the past. So say "ready" after each
  // check's first run, but do not let a slow one hold that back.
  starting_ = loop_.after(1s, [this] { say_ready(); });
  runtime_.scheduler().run_all([this] { say_ready(); });
}

void Daemon::reload() {
  if (runtime_.leaving()) return;
  notify_systemd("RELOADING=1");
  try {
    Settings settings = read_again_();
    if (settings.database != runtime_.settings().database)
      throw std::runtime_error("a change of `database` needs a restart");
    listener_.configure(settings.listen);
    runtime_.reload(std::move(settings));
    spdlog::info("reloaded, with {}", contents(runtime_.settings()));
  } catch (const std::exception& error) {
    for (const auto line : split(error.what(), '\n')) spdlog::error("{}", line);
    spdlog::error("not reloaded: the old configuration stays");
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

// From the loop, since it is the loop's health that matters.
void Daemon::feed_watchdog() {
  std::uint64_t microseconds = 0;
  if (!under_systemd() || sd_watchdog_enabled(0, &microseconds) <= 0) return;
  notify_systemd("WATCHDOG=1");
  watchdog_ = loop_.after(Duration{microseconds / 1000 / 3}, [this] { feed_watchdog(); });
}

}  // namespace barkonce::cli
