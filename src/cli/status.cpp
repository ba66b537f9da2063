#include "barkonce/runtime/status.hpp"

#include <fmt/format.h>

#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/store/history.hpp"
#include "commands.hpp"
#include "output.hpp"

namespace barkonce::cli {
namespace {

void print_alerts(const Invocation& invocation, const Settings& settings, Database& database) {
  const Time now = wall_time();
  const Engine engine(settings.rules, load_engine(database), now, false);
  Table table({"ALERT", "STATE", "SINCE", "SUMMARY"});
  for (const StatusRow& row : status_rows(engine, now)) {
    if (invocation.has("GLOB") && !glob_match(invocation.value("GLOB"), row.alert)) continue;
    if (invocation.has("--json")) {
      print_json({{"alert", row.alert},
                  {"state", row.state},
                  {"since", rfc3339(row.since)},
                  {"summary", row.summary},
                  {"flapping", row.flapping},
                  {"held", row.suppressed_by},
                  {"severity", row.severity},
                  {"on", row.on}});
      continue;
    }
    std::string state = row.state + (row.flapping ? ", flapping" : "");
    if (row.suppressed_by) state += fmt::format(", held: {}", name_of(*row.suppressed_by));
    table.add({row.alert,
               {state, row.suppressed_by ? Colour::dim : colour_of(row.state)},
               local_time(row.since),
               row.summary});
  }
  if (!invocation.has("--json"))
    table.finish(settings.checks.empty() ? "No alerts, and no checks that could raise one." : "No alerts.");
}

void print_channels(const Invocation& invocation, const Settings& settings, Database& database) {
  const Time now = wall_time();
  auto all = load_health(database);
  auto waiting = count_undelivered(database);
  Table table({"CHANNEL", "STATE", "LAST DELIVERY", "WAITING", "DEAD", "ERROR"});
  for (const Destination& destination : settings.destinations) {
    const ChannelHealth& health = all[destination.name];
    const Undelivered counts = waiting[destination.name];
    if (invocation.has("--json")) {
      const auto until = std::max(health.halted_until, health.breaker.open_until);
      print_json({{"channel", destination.name},
                  {"state", health.state(now)},
                  {"until", until > now ? Json(rfc3339(*until)) : Json()},
                  {"last_delivery", health.delivered_at ? Json(rfc3339(*health.delivered_at)) : Json()},
                  {"error", health.error.empty() ? Json() : Json(health.error)},
                  {"waiting", counts.waiting},
                  {"dead", counts.dead}});
      continue;
    }
    table.add({destination.name,
               {health.state(now), colour_of(health.state(now))},
               health.delivered_at ? local_time(*health.delivered_at) : "never",
               std::to_string(counts.waiting),
               std::to_string(counts.dead),
               health.error});
  }
  if (!invocation.has("--json")) table.finish("");
}

int status(const Invocation& invocation) {
  const Settings settings = invocation.settings();
  Database database = open_current(settings);
  if (!invocation.has("--channels")) {
    print_alerts(invocation, settings, database);
    if (invocation.has("--json") || invocation.has("GLOB")) return 0;
    print_line("");
  }
  print_channels(invocation, settings, database);
  return 0;
}

}  // namespace

Subcommand status_command() {
  return {"status",
          "Show each alert's state and each channel's health",
          status,
          {{"GLOB", nullptr, "Only these alerts"}, {"--channels", nullptr, "Only the channels"}, json_flag}};
}

}  // namespace barkonce::cli
