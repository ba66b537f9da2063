// The commands that run checks.
#include <spdlog/spdlog.h>
#include <systemd/sd-daemon.h>

#include <csignal>

#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/runtime/control.hpp"
#include "barkonce/web/listener.hpp"
#include "commands.hpp"
#include "logging.hpp"
#include "output.hpp"

namespace barkonce::cli {
namespace {

constexpr Parameter log_format{"--log-format", "text|json", "Overrides the configuration's [log] format"};

Settings prepare(const Call& call, const char* level = nullptr) {
  Settings settings = call.settings(config::Secrets::required);
  const std::string format = lower(call.value("--log-format"));
  if (!format.empty() && format != "text" && format != "json") throw Misuse("--log-format is text or json");
  start_logging(format.empty() ? settings.json_log : format == "json",
                level != nullptr && settings.log_level == "info" ? level : settings.log_level);

  std::signal(SIGPIPE, SIG_IGN);  // A log reader that goes away must not end us.
  return settings;
}

std::string contents(const Settings& settings) {
  return counted(std::ssize(settings.checks), "check") + " and " +
         counted(std::ssize(settings.destinations), "channel");
}

class Daemon {
 public:
  Daemon(World& world, const Call& call, Settings settings)
      : loop_(world.loop()),
        call_(call),
        runtime_(world, std::move(settings), Runtime::Mode::daemon),
        control_(runtime_),
        listener_(runtime_) {
    feed_watchdog();
    // Until a log has been opened, what is written to it counts as the past. So say "ready" after each
    // check's first run, but do not let a slow one hold that back.
    starting_ = loop_.after(1s, [this] { say_ready(); });
    runtime_.scheduler().run_all([this] { say_ready(); });
  }

  void reload() {
    if (runtime_.leaving()) return;
    sd_notify(0, "RELOADING=1");
    try {
      Settings settings = prepare(call_);
      if (settings.database != runtime_.settings().database)
        throw std::runtime_error("a change of `database` needs a restart");
      listener_.configure(settings.listen);
      runtime_.reload(std::move(settings));
      spdlog::info("reloaded, with {}", contents(runtime_.settings()));
    } catch (const std::exception& error) {
      for (const auto line : split(error.what(), '\n')) spdlog::error("{}", line);
      spdlog::error("not reloaded: the old configuration stays");
    }
    sd_notify(0, "READY=1");
  }

  void stop() {
    if (runtime_.leaving()) return;
    sd_notify(0, "STOPPING=1");
    runtime_.finish([this](bool stored) {
      if (!stored) spdlog::error("stopping with changes that could not be stored");
      status_ = stored ? 0 : exit_failed;
      loop_.stop();
    });
  }

  int status() const { return status_; }

 private:
  void say_ready() {
    if (!std::exchange(starting_, nullptr) || runtime_.leaving()) return;
    spdlog::info("barkonce {} is watching, with {}", BARKONCE_VERSION, contents(runtime_.settings()));
    sd_notify(0, "READY=1");
  }

  // From the loop, since it is the loop's health that matters.
  void feed_watchdog() {
    std::uint64_t microseconds = 0;
    if (sd_watchdog_enabled(0, &microseconds) <= 0) return;
    sd_notify(0, "WATCHDOG=1");
    watchdog_ = loop_.after(Duration{microseconds / 1000 / 3}, [this] { feed_watchdog(); });
  }

  Loop& loop_;
  const Call& call_;
  Runtime runtime_;
  ControlSocket control_;
  web::Listener listener_;
  Loop::Handle starting_;
  Loop::Handle watchdog_;
  int status_ = 0;
};

int run(const Call& call) {
  std::signal(SIGHUP, SIG_IGN);
  Settings settings = prepare(call);
  Lock only_daemon(settings.database, Lock::daemon);
  if (!only_daemon.try_take())
    throw std::runtime_error("another barkonce daemon is already running on " + settings.database);
  Lock owner(settings.database, Lock::owner);
  owner.take();

  World world;
  std::optional<Daemon> daemon;
  Loop& loop = world.loop();
  const std::array signals{loop.on_signal(SIGHUP, [&] { daemon->reload(); }),
                           loop.on_signal(SIGTERM, [&] { daemon->stop(); }),
                           loop.on_signal(SIGINT, [&] { daemon->stop(); })};
  daemon.emplace(world, call, std::move(settings));
  loop.run();
  return daemon->status();
}

int once(const Call& call) {
  // Cron mails whatever a job prints, which would be the storm all over again.
  order(prepare(call, "warning"), {{"order", "once"}}, Runtime::Mode::once);
  return 0;
}

int validate(const Call& call) {
  const Settings settings = call.settings(config::Secrets::required);
  if (settings.listen) web::verify_tls(*settings.listen);
  print_line(fmt::format("{} is valid, with {}. Its database is {}.", settings.file, contents(settings),
                         settings.database));
  return 0;
}

}  // namespace

Verb run_verb() {
  return {
      "run",
      "Watch, and keep watching",
      run,
      {log_format},
      "SIGHUP reloads the configuration; a bad file leaves the old one running. SIGTERM ends it cleanly."};
}

Verb once_verb() {
  return {"once",
          "Run every check once, deliver, and exit: for cron and timers",
          once,
          {log_format},
          "It never waits out an outage: what it cannot deliver goes with the next run."};
}

Verb validate_verb() { return {"validate", "Check the configuration, and list all its errors", validate}; }

}  // namespace barkonce::cli
