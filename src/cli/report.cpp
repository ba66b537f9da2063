#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "commands.hpp"

namespace barkonce::cli {
namespace {

constexpr std::size_t longest_message = 16 << 10;  // Its end is kept.

int report(const Invocation& invocation) {
  if (invocation.has("--fail") == invocation.has("--ok"))
    throw UsageError("report takes one of --fail and --ok");
  const std::string name = invocation.alert_name();
  const std::string message(trim(invocation.value("--message")));
  control::Report command{
      .name = name, .ok = invocation.has("--ok"), .message = masked_tail(message, longest_message)};
  if (invocation.has("--severity")) {
    command.severity = named<Severity>(lower(invocation.value("--severity")));
    if (!command.severity) throw UsageError("--severity is info, warning or critical");
  }
  const Settings settings = settings_to_report(invocation);
  return execute(settings, command).warning.empty() || settings.can_send() ? 0 : exit_configuration;
}

}  // namespace

Subcommand report_command() {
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
