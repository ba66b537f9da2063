// The commands that run checks.
#include <fmt/format.h>

#include <csignal>

#include "barkonce/model/text.hpp"
#include "commands.hpp"
#include "logging.hpp"
#include "output.hpp"
#include "service.hpp"

namespace barkonce::cli {
namespace {

constexpr Parameter log_format{"--log-format", "text|json", "Overrides the configuration's [log] format"};

void start_logging_for(const Invocation& invocation, const Settings& settings, const char* level = nullptr) {
  const std::string format = lower(invocation.value("--log-format"));
  if (!format.empty() && format != "text" && format != "json")
    throw UsageError("--log-format is text or json");
  start_logging(format.empty() ? settings.json_log : format == "json",
                level != nullptr && settings.log_level == "info" ? level : settings.log_level);
}

// Throws if no channel works, since then only the exit status can report the errors.
Settings prepare(const Invocation& invocation, const char* level = nullptr) {
  Settings settings = load_settings_to_watch(invocation.configuration());
  if (!settings.can_send()) throw config::Invalid(settings.problems);
  start_logging_for(invocation, settings, level);
  std::signal(SIGPIPE, SIG_IGN);  // A log reader that goes away must not end us.
  return settings;
}

int run(const Invocation& invocation) {
  std::signal(SIGHUP, SIG_IGN);
  Settings settings = prepare(invocation);
  std::array locks{Lock(settings.database, Lock::daemon), Lock(settings.database, Lock::owner)};
  if (!locks[0].try_take() || (is_another_users(settings.database) && takes_local_reports(settings)))
    throw std::runtime_error("another barkonce daemon is already running on " + settings.database);
  locks[1].take();

  IoServices io;
  io.start_http();  // Loads libcurl now, since an upgrade may replace it before the first message.
  std::optional<Service> service;
  Loop& loop = io.loop();
  const std::array signals{loop.on_signal(SIGHUP, [&] { service->reload(); }),
                           loop.on_signal(SIGTERM, [&] { service->stop(); }),
                           loop.on_signal(SIGINT, [&] { service->stop(); })};
  service.emplace(io, std::move(settings), locks,
                  [&](const Settings& applied) { start_logging_for(invocation, applied); });
  loop.run();
  return service->status();
}

int once(const Invocation& invocation) {
  // Cron mails whatever a job prints, so by default only warnings are logged.
  const Settings settings = prepare(invocation, "warning");
  execute(settings, control::RunChecks{});
  if (!settings.problems.empty()) throw config::Invalid(settings.problems);
  return 0;
}

int validate(const Invocation& invocation) {
  const Settings settings = require_valid(load_settings_to_watch(invocation.configuration()));
  if (settings.listen) web::verify_tls(*settings.listen);
  print_line(fmt::format("{} is valid, with {}. Its database is {}.", settings.file, contents(settings),
                         settings.database));
  return 0;
}

}  // namespace

Subcommand run_command() {
  return {
      "run",
      "Watch, and keep watching",
      run,
      {log_format},
      "If the configuration has errors, it runs all that can work, and sends an alert about the rest.\n"
      "SIGHUP reloads the configuration; a bad file leaves the old one running. SIGTERM ends it cleanly."};
}

Subcommand once_command() {
  return {"once",
          "Run every check once, deliver, and exit: for cron and timers",
          once,
          {log_format},
          "It never waits out an outage: what it cannot deliver goes with the next run."};
}

Subcommand validate_command() {
  return {"validate", "Check the configuration, and list all its errors", validate};
}

}  // namespace barkonce::cli
