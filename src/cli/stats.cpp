#include "barkonce/runtime/stats.hpp"

#include <fmt/format.h>

#include <cmath>

#include "barkonce/model/json.hpp"
#include "commands.hpp"
#include "output.hpp"

namespace barkonce::cli {
namespace {

constexpr int slices = 16;

std::string sparkline(const std::vector<double>& timeline) {
  constexpr std::array bars{"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string picture;
  for (const double share : timeline)
    picture += bars.at(static_cast<std::size_t>(std::ceil(std::min(share, 1.0) * 8)));
  return picture;
}

int stats(const Invocation& invocation) {
  const auto since = invocation.time("--since");
  const auto limit =
      static_cast<std::size_t>(invocation.number("--limit", 1).value_or(std::numeric_limits<int>::max()));
  Database database = open_current(invocation.settings());
  Stats all = gather_stats(database, load_engine(database).alerts.alerts, since, wall_time(), slices);

  Table table({"ALERT", "FIRED", "ON", "RECOVERY", "FAILS", "SENT", "TIMELINE"});
  std::int64_t sent = 0;
  std::int64_t failures = 0;
  for (std::size_t rank = 0; const AlertStats& each : all.alerts) {
    sent += each.messages;
    failures += each.observations;
    if (++rank > limit) continue;
    const Duration recovery = each.recovering / std::max<std::int64_t>(each.recovered, 1);
    if (invocation.has("--json")) {
      print_json({{"alert", each.alert},
                  {"fired", each.fired},
                  {"seconds_on", each.on / 1.0s},
                  {"seconds_to_recover", each.recovered > 0 ? Json(recovery / 1.0s) : Json()},
                  {"failing_observations", each.observations},
                  {"messages_sent", each.messages},
                  {"messages_saved", std::max<std::int64_t>(0, each.observations - each.messages)}});
      continue;
    }
    table.add({each.alert,
               std::to_string(each.fired),
               human_duration(each.on),
               each.recovered > 0 ? human_duration(recovery) : "-",
               std::to_string(each.observations),
               std::to_string(each.messages),
               {sparkline(each.timeline), Colour::red}});
  }
  if (invocation.has("--json")) return 0;
  table.finish("No alert has been ON.");
  if (!all.alerts.empty()) {
    print_line(fmt::format("\nSince {}:\n{} seen failing, {} sent, {} saved.", local_time(all.from), failures,
                           sent, std::max<std::int64_t>(0, failures - sent)));
  }
  return 0;
}

}  // namespace

Subcommand stats_command() {
  return {
      "stats",
      "Show the noisiest alerts, their time ON, and the messages saved",
      stats,
      {{"--since", "T", "From then on, as in `history`; else the whole history"},
       {"--limit", "N", "Only the noisiest N"},
       json_flag},
      "RECOVERY is the mean time from a failure's beginning to its end. FAILS counts failing observations,\n"
      "each of which a plain script would have sent."};
}

}  // namespace barkonce::cli
