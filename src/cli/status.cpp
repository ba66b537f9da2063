#include "barkonce/runtime/status.hpp"

#include <fmt/format.h>

#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/store/history.hpp"
#include "commands.hpp"
#include "output.hpp"

namespace barkonce::cli {
namespace {

void print_alerts(const Call& call, const Settings& settings, Database& database) {
  const Time now = wall_time();
  const Engine engine(settings.rules, load_engine(database), now, false);
  Table table({"ALERT", "STATE", "SINCE", "SUMMARY"});
  for (const StatusRow& row : status_rows(engine, now)) {
    if (call.has("GLOB") && !glob_match(call.value("GLOB"), row.alert)) continue;
    if (call.has("--json")) {
      print_json(status_json(row));
      continue;
    }
    std::string state = row.state + (row.flapping ? ", flapping" : "");
    if (row.suppressed_by) state += fmt::format(", held: {}", name_of(*row.suppressed_by));
    table.add({row.alert,
               {state, row.suppressed_by ? Colour::dim : colour_of(row.state)},
               local_time(row.since),
               row.summary});
  }
  if (!call.has("--json"))
    table.finish(settings.checks.empty() ? "No alerts, and no checks that could raise one." : "No alerts.");
}

void print_channels(const Call& call, const Settings& settings, Database& database) {
  const Time now = wall_time();
  auto all = load_health(database);
  auto waiting = count_undelivered(database);
  Table table({"CHANNEL", "STATE", "LAST DELIVERY", "WAITING", "DEAD", "ERROR"});
  for (const Destination& destination : settings.destinations) {
    const ChannelHealth& health = all[destination.name];
    const Undelivered counts = waiting[destination.name];
    if (call.has("--json")) {
      Json row = health_json(destination.name, health, now);
      row.update({{"waiting", counts.waiting}, {"dead", counts.dead}});
      print_json(row);
    }
    table.add({destination.name,
               {health.state(now), colour_of(health.state(now))},
               health.delivered_at ? local_time(*health.delivered_at) : "never",
               std::to_string(counts.waiting),
               std::to_string(counts.dead),
               health.error});
  }
  if (!call.has("--json")) table.finish("");
}

int status(const Call& call) {
  const Settings settings = call.settings();
  Database database = open_current(settings);
  if (!call.has("--channels")) print_alerts(call, settings, database);
  if (!call.has("--channels") && (call.has("--json") || call.has("GLOB"))) return 0;
  if (!call.has("--channels")) print_line("");
  print_channels(call, settings, database);
  return 0;
}

}  // namespace

Verb status_verb() {
  return {"status",
          "Show each alert's state and each channel's health",
          status,
          {{"GLOB", nullptr, "Only these alerts"}, {"--channels", nullptr, "Only the channels"}, json_flag}};
}

}  // namespace barkonce::cli
