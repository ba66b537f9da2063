// The commands for what has not been delivered.
#include <fmt/format.h>

#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/store/history.hpp"
#include "barkonce/store/ledger.hpp"
#include "commands.hpp"
#include "output.hpp"

namespace barkonce::cli {
namespace {

using RowVisitor = std::function<void(const Json&)>;

Visitor deliveries_where(bool (*wanted)(const Delivery&), const RowVisitor& row) {
  return [=](const EventWithDeliveries& entry) {
    for (const Delivery& delivery : entry.deliveries) {
      if (wanted(delivery)) row(delivery_json(entry.event, delivery));
    }
  };
}

void each_waiting(Database& database, const RowVisitor& row) {
  read_live(database, deliveries_where([](const Delivery& delivery) { return delivery.pending(); }, row));
}

void each_dead(Database& database, const RowVisitor& row) {
  read_dead(
      database,
      deliveries_where([](const Delivery& delivery) { return delivery.state == DeliveryState::dead; }, row));
  for (const JobDeadLetter& letter : JobLedger(database).dead_letters()) row(dead_letter_json(letter));
}

std::string time_of(const Json& row) { return local_time(*parse_time(text_of(row["at"]))); }

int list(const Invocation& invocation, void (*each)(Database&, const RowVisitor&), const char* if_empty) {
  Database database(invocation.settings().database, Database::Access::read);
  Table table({"ID", "TIME", "ALERT", "CHANNEL", "TRIES", "LAST ERROR"});
  each(database, [&](const Json& row) {
    if (invocation.has("--json")) return print_json(row);
    const Json& attempts = row["attempts"];
    table.add({text_of(row["id"]), time_of(row), text_of(row["alert"]), text_of(row["channel"]),
               std::to_string(attempts.size()),
               text_of(attempts.empty() ? row["reason"] : attempts.back()["error"])});
  });
  if (!invocation.has("--json")) table.finish(if_empty);
  return 0;
}

void print_dead_letter(const Json& row) {
  print_line(printable(fmt::format("{}: {} of {} at {}", text_of(row["id"]), text_of(row["type"]),
                                   text_of(row["alert"]), time_of(row))));
  for (const char* key : {"summary", "key", "reason"}) {
    if (const auto text = text_of(member(row, key)); !text.empty())
      print_line(printable(fmt::format("{}: {}", key, text)));
  }
  Table table({"TIME", "TO", "CLASS", "STATUS", "ERROR"});
  for (const Json& attempt : row["attempts"]) {
    table.add({time_of(attempt), text_of(attempt["channel"]), text_of(attempt["class"]),
               text_of(attempt["status"]), text_of(attempt["error"])});
  }
  table.finish("No attempt was finished.");
}

// A narrow terminal cuts ids short, so a prefix of an id is accepted.
std::vector<Json> find_dead_letters(const Settings& settings, const std::string& id) {
  Database database(settings.database, Database::Access::read);
  std::vector<Json> found;
  each_dead(database, [&](const Json& row) {
    if (text_of(row["id"]).starts_with(id)) found.push_back(row);
  });
  if (found.empty())
    throw std::runtime_error(fmt::format("there is no dead letter {}; see `barkonce dead`", id));
  if (found.front()["id"] != found.back()["id"])
    throw std::runtime_error(fmt::format("more than one dead letter begins with {}", id));
  return found;
}

int dead(const Invocation& invocation) {
  const std::string action = invocation.has("ACTION") ? invocation.value("ACTION") : "list";
  if (action == "list") return list(invocation, each_dead, "No dead letters.");
  if (action != "show" && action != "retry" && action != "drop")
    throw UsageError("dead takes list, show, retry or drop");
  const bool all = invocation.has("--all") && action != "show";
  if (all != invocation.value("ID").empty())
    throw UsageError(fmt::format("dead {} takes an ID{}", action, action == "show" ? "" : " or --all"));

  const Settings settings = invocation.settings();
  const auto dead_letters = all ? std::vector<Json>{} : find_dead_letters(settings, invocation.value("ID"));
  if (action == "show") {
    std::ranges::for_each(dead_letters, invocation.has("--json") ? print_json : print_dead_letter);
    return 0;
  }
  const std::string id = all ? "" : text_of(dead_letters.front()["id"]);
  const bool retry = action == "retry";
  const auto count =
      (retry ? execute(settings, control::RetryDead{id}) : execute(settings, control::DropDead{id})).count;
  invocation.has("--json")
      ? print_json({{"count", count}})
      : print_line(fmt::format("{} {}.", retry ? "Released" : "Dropped", counted(count, "dead letter")));
  return 0;
}

}  // namespace

Subcommand outbox_command() {
  return {"outbox",
          "List the events that wait to be delivered",
          [](const Invocation& invocation) { return list(invocation, each_waiting, "Nothing is waiting."); },
          {json_flag}};
}

Subcommand dead_command() {
  return {"dead",
          "List, show, retry or drop the events and jobs that gave up",
          dead,
          {{"ACTION", "list|show|retry|drop", "What to do; list if absent"},
           {"ID", nullptr, "A dead letter's id, or the beginning of it"},
           {"--all", nullptr, "Retry or drop every one"},
           json_flag},
          "A retried event keeps its id. Retrying a job runs nothing: it releases the job's --key."};
}

}  // namespace barkonce::cli
