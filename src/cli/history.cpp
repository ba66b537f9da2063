#include "barkonce/store/history.hpp"

#include <fmt/format.h>

#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "commands.hpp"
#include "output.hpp"

namespace barkonce::cli {
namespace {

HistoryFilter filter_of(const Invocation& invocation) {
  HistoryFilter filter{.glob = invocation.value("GLOB"),
                       .since = invocation.time("--since"),
                       .until = invocation.time("--until"),
                       .limit = invocation.number("--limit", 0),
                       .words = invocation.value("--search")};
  for (const auto& list : invocation.values("--type")) {
    for (const auto name : split(list, ',')) {
      const auto type = named<EventType>(lower(trim(name)));
      if (!type)
        throw UsageError(
            fmt::format("--type: \"{}\" is not one of {}", name, fmt::join(spellings(EventType{}), ", ")));
      filter.types.push_back(*type);
    }
  }
  return filter;
}

std::string outcomes(const EventWithDeliveries& entry) {
  std::vector<std::string> words;
  for (const ChannelOutcome& outcome : outcomes_of(entry))
    words.push_back(outcome.channel + ": " + outcome.state);
  return fmt::to_string(fmt::join(words, ", "));
}

void print_as_csv(const EventWithDeliveries& entry) {
  const Event& event = entry.event;
  const auto& cause = event.finding->cause;
  print_csv({rfc3339(event.at), event.id, std::string(name_of(event.type)), event.alert,
             std::string(event.check()), std::string(event.instance()), event.host,
             std::string(name_of(event.severity)), event.flapping ? "true" : "false", rfc3339(event.since),
             event.finding->summary, std::string(cause ? name_of(cause->kind) : ""), cause ? cause->line : "",
             event.note, std::string(event.suppressed_by ? name_of(*event.suppressed_by) : ""),
             outcomes(entry)});
}

std::vector<Table::Cell> cells_of(const EventWithDeliveries& entry) {
  const Event& event = entry.event;
  const bool is_action = event.type == EventType::acked || event.type == EventType::action;
  std::string words = is_action ? event.note : event.finding->summary;
  if (event.type == EventType::recovered) {
    words = fmt::format("after {}", human_duration(*event.ended - event.since));
  } else if (const auto& cause = event.finding->cause;
             !is_action && cause && words.find(cause->line) == std::string::npos) {
    words += ": " + cause->line;
  }
  if (!is_action && !event.note.empty()) words += ". " + event.note;
  return {local_time(event.at),
          {name_of(event.type), colour_of(name_of(event.type))},
          event.alert,
          event.suppressed_by ? fmt::format("held: {}", name_of(*event.suppressed_by)) : outcomes(entry),
          words};
}

int history(const Invocation& invocation) {
  if (invocation.has("--json") && invocation.has("--csv")) throw UsageError("choose --json or --csv");
  const HistoryFilter filter = filter_of(invocation);
  const std::string path = invocation.settings().database;
  Database database(path, Database::Access::read);
  if (database.path() != path)
    fmt::print(stderr, "barkonce: {} cannot be written, so only the latest events are shown\n", path);
  if (invocation.has("--json")) {
    read_history(database, filter, [](const EventWithDeliveries& entry) { print_json(history_json(entry)); });
  } else if (invocation.has("--csv")) {
    print_line(
        "at,id,type,alert,check,instance,host,severity,flapping,since,summary,cause_class,cause_line,note,"
        "held,deliveries");
    read_history(database, filter, print_as_csv);
  } else {
    Table table({"TIME", "EVENT", "ALERT", "SENT", "SUMMARY"});
    read_history(database, filter, [&](const EventWithDeliveries& entry) { table.add(cells_of(entry)); });
    table.finish("No events.");
  }
  return 0;
}

}  // namespace

Subcommand history_command() {
  return {
      "history",
      "List events, oldest first",
      history,
      {{"GLOB", nullptr, "Only these alerts, such as 'loops/*'"},
       {"--since", "T", "From then on"},
       {"--until", "T", "Up to then"},
       {"--type", "TYPE",
        "firing, reminder, escalated, recovered, test, acked or action; several with commas", Parameter::any},
       {"--search", "TEXT", "Only events whose alert, summary, cause or note holds this"},
       {"--limit", "N", "Only the newest N"},
       json_flag,
       {"--csv", nullptr, "Print CSV"}},
      "T is an age (24h), a date (2027-01-02, meaning its first moment) or a time (03:00, "
      "2027-01-02T03:00:00Z)."};
}

}  // namespace barkonce::cli
