#include <fmt/format.h>

#include "barkonce/model/crypto.hpp"
#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/runtime/sender.hpp"
#include "commands.hpp"
#include "output.hpp"

namespace barkonce::cli {
namespace {

std::vector<Destination> chosen(const Settings& settings, const std::string& name) {
  if (name.empty()) return settings.destinations;
  std::vector<std::string> names;
  for (const Destination& destination : settings.destinations) {
    if (destination.name == name) return {destination};
    names.push_back(destination.name);
  }
  throw UsageError(
      fmt::format(R"(there is no channel "{}"; did you mean "{}"?)", name, *nearest(name, names)));
}

void print_result(const Invocation& invocation, const std::string& channel, const Outcome& outcome) {
  const bool worked = outcome.result == Result::delivered;
  if (invocation.has("--json")) {
    return print_json({{"channel", channel},
                       {"ok", worked},
                       {"class", outcome.result},
                       {"status", outcome.status},
                       {"error", outcome.error}});
  }
  const auto status = outcome.status != 0 ? fmt::format(", status {}", outcome.status) : "";
  print_line(fmt::format("{}: {}", channel,
                         worked ? coloured("delivered", Colour::green)
                                : fmt::format("{} ({}{}): {}", coloured("failed", Colour::red),
                                              name_of(outcome.result), status, outcome.error)));
}

// The message is sent from this process, ignoring any breaker or halt, so that it uses the caller's secrets.
int test(const Invocation& invocation) {
  const Settings settings = invocation.valid_settings(config::Secrets::required);
  const auto destinations = chosen(settings, invocation.value("CHANNEL"));
  Database database(settings.database, Database::Access::read);
  auto health = load_health(database);

  IoServices io;
  std::vector<control::RecordTest> results;
  int status = 0;
  for (const Destination& destination : destinations) {
    const auto event = std::make_shared<Event>(control::test_event(settings.rules.host, wall_time()));
    event->id = "evt_" + random_hex(16);
    const Notification notification{.events = {event.get()},
                                    .now = event->at,
                                    .host = event->host,
                                    .checkpoint = health[destination.name].checkpoint};
    send_message(io, {destination, notification, {event}}, [&, event](const SendResult& result) {
      print_result(invocation, destination.name, result.outcome);
      if (result.outcome.result != Result::delivered) status = exit_failed;
      results.push_back({event->id, destination.name, destination.credential, result});
      if (results.size() == destinations.size()) io.loop().stop();
    });
  }
  io.loop().run();
  std::fflush(stdout);
  for (control::RecordTest& result : results) {
    result.all_passed = status == 0;
    execute(settings, result);
  }
  return status;
}

}  // namespace

Subcommand test_command() {
  return {"test",
          "Send a test message",
          test,
          {{"CHANNEL", nullptr, "The channel to try; all of them if absent"}, json_flag},
          "A success also ends the channel's halt and closes its breaker, so that what waits is sent."};
}

}  // namespace barkonce::cli
