// The commands that suppress or close alerts.
#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "commands.hpp"
#include "output.hpp"

namespace barkonce::cli {
namespace {

std::string caller() {
  if (const char* behind_sudo = std::getenv("SUDO_USER")) return behind_sudo;
  const passwd* user = getpwuid(getuid());
  return user != nullptr ? user->pw_name : fmt::format("user {}", getuid());
}

template <class Change>
int act_on_alerts(const Invocation& invocation, const char* done) {
  const auto response = execute(invocation.settings(), Change{invocation.value("GLOB"), caller()});
  for (const std::string& key : response.alerts)
    invocation.has("--json") ? print_json({{"alert", key}})
                             : print_line(fmt::format("{} {}", done, printable(key)));
  if (const auto more = response.count - std::ssize(response.alerts); more > 0 && !invocation.has("--json"))
    print_line(fmt::format("and {} more", more));
  return 0;
}

int list_silences(const Invocation& invocation) {
  const Settings settings = invocation.settings();
  Database database(settings.database, Database::Access::read);
  const Time now = wall_time();
  Table table({"ID", "ALERTS", "FROM", "UNTIL", "BY", "COMMENT"});
  const auto add = [&](SuppressionKind kind, const std::string& id, const std::string& alerts, Time from,
                       Time until, const std::string& who, const std::string& comment) {
    if (!invocation.has("--json"))
      return table.add({id, alerts, local_time(from), local_time(until), who, comment});
    print_json({{"id", id},
                {"kind", kind},
                {"alerts", alerts},
                {"active", from <= now},
                {"from", rfc3339(from)},
                {"until", rfc3339(until)},
                {"by", who},
                {"comment", comment}});
  };
  for (const Silence& each : load_engine(database).silences) {
    if (each.ends > now)
      add(SuppressionKind::silence, each.id, each.subject(), each.starts, each.ends, each.who, each.comment);
  }
  for (const Maintenance& window : settings.rules.maintenance) {
    const auto span = window.next(now);
    add(SuppressionKind::maintenance, window.name, fmt::to_string(fmt::join(window.alerts, " ")), span.starts,
        span.ends, "configuration", "maintenance window");
  }
  if (!invocation.has("--json")) table.finish("No silences or maintenance windows.");
  return 0;
}

int silence(const Invocation& invocation) {
  if (!invocation.has("DURATION") && (!invocation.has("GLOB") || invocation.value("GLOB") == "list"))
    return list_silences(invocation);
  if (!invocation.has("DURATION")) throw UsageError("a silence needs a duration, such as 2h");
  const std::string glob = invocation.value("GLOB");
  const auto response = execute(
      invocation.settings(),
      control::AddSilence{glob, *invocation.duration("DURATION"), caller(), invocation.value("--message")});
  if (invocation.has("--json")) {
    print_json(
        {{"id", response.id}, {"glob", glob}, {"until", rfc3339(response.until)}, {"count", response.count}});
    return 0;
  }
  // The id alone goes to standard output, for scripts.
  fmt::print(stderr, "Silenced {} until {}. It matches {} now. Its id:\n", printable(glob),
             local_time(response.until), counted(response.count, "alert"));
  print_line(response.id);
  return 0;
}

int unsilence(const Invocation& invocation) {
  print_line("Lifted the silence " +
             execute(invocation.settings(), control::EndSilence{invocation.value("ID")}).id);
  return 0;
}

constexpr Parameter glob{"GLOB", nullptr, "An alert's key, or a pattern such as 'loops/*'",
                         Parameter::required};

}  // namespace

Subcommand ack_command() {
  return {
      "ack",
      "Stop an alert's reminders and escalation until it has been ok",
      [](const Invocation& invocation) { return act_on_alerts<control::Ack>(invocation, "Acknowledged"); },
      {glob, json_flag}};
}

Subcommand resolve_command() {
  return {
      "resolve",
      "Close an alert by hand",
      [](const Invocation& invocation) { return act_on_alerts<control::Resolve>(invocation, "Resolved"); },
      {glob, json_flag},
      "If it is seen failing again, it turns ON again."};
}

Subcommand silence_command() {
  return {"silence",
          "Hold alerts for a time, or list what holds them",
          silence,
          {{"GLOB", nullptr, "The alerts, which need not exist yet"},
           {"DURATION", nullptr, "Such as 30m or 2h"},
           {"-m,--message", "TEXT", "Why"},
           json_flag},
          "With no arguments it lists the silences and maintenance windows."};
}

Subcommand unsilence_command() {
  return {"unsilence",
          "End a silence now",
          unsilence,
          {{"ID", nullptr, "Its id, or the beginning of it", Parameter::required}}};
}

}  // namespace barkonce::cli
