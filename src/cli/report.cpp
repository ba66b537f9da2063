#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "commands.hpp"

namespace barkonce::cli {
namespace {

constexpr std::size_t longest_message = 16 << 10;  // Its end is kept.

int report(const Call& call) {
  if (call.has("--fail") == call.has("--ok")) throw Misuse("report takes one of --fail and --ok");
  const std::string name = call.alert_name();
  const std::string message(trim(call.value("--message")));
  control::Report command{
      .name = name, .ok = call.has("--ok"), .message = masked_tail(message, longest_message)};
  if (call.has("--severity")) {
    command.severity = named<Severity>(lower(call.value("--severity")));
    if (!command.severity) throw Misuse("--severity is info, warning or critical");
  }
  const Settings settings = settings_to_report(call);
  return execute(settings, command).warning.empty() || settings.can_send() ? 0 : exit_configuration;
}

}  // namespace

Verb report_verb() {
  return {"report",
          "Feed a condition from any script",
          report,
          {{"NAME", nullptr, "The alert's key, or a heartbeat check's name", Parameter::required},
           {"--fail", nullptr, "It is failing"},
           {"--ok", nullptr, "It is ok"},
           {"-m,--message", "TEXT", "What is wrong"},
           {"--severity", "LEVEL", "info, warning or critical"}},
          "Example: backup.sh && barkonce report backup --ok || barkonce report backup --fail"};
}

}  // namespace barkonce::cli
