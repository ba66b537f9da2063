// The commands that run checks.
#include <fmt/format.h>

#include <csignal>

#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/system/curl.hpp"
#include "commands.hpp"
#include "daemon.hpp"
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

int run(const Call& call) {
  std::signal(SIGHUP, SIG_IGN);
  Settings settings = prepare(call);
  load_curl();  // Now, and not in a year, when a page is due and an upgrade has replaced it.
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
  daemon.emplace(world, std::move(settings), [&] { return prepare(call); });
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
