#include <fmt/format.h>

#include "barkonce/model/json.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/runtime/orders.hpp"
#include "commands.hpp"

namespace barkonce::cli {
namespace {

constexpr std::size_t brief = 200;

// Of a job's whole output, the most telling line stands for the rest.
Finding failure(const std::string& name, const std::string& message, const Causes& causes) {
  if (message.empty()) return {.summary = name + " reported a failure"};
  const Diagnosis diagnosis = causes.diagnose(message, std::nullopt);
  const std::string& line = diagnosis.cause.line;
  const bool long_output = message.size() > brief && message.find('\n') != std::string::npos;
  Finding finding{.summary = !long_output ? quotable(message) : !line.empty() ? line : quotable(message.substr(message.rfind('\n') + 1))};
  if (diagnosis.cause.kind != CauseClass::unknown) {
    finding.cause = diagnosis.cause;
    if (line == finding.summary) finding.detail = diagnosis.advice;
  }
  return finding;
}

int report(const Call& call) {
  if (call.has("--fail") == call.has("--ok")) throw Misuse("report takes one of --fail and --ok");
  const std::string name = call.alert_name();
  const Settings settings = call.settings();
  const std::string message(trim(call.value("--message")));
  Observation observation{.finding = {.summary = quotable(message)}};
  if (call.has("--fail"))
    observation = {.verdict = Verdict::failing, .finding = failure(name, message, settings.causes)};
  if (call.has("--severity")) {
    observation.severity = named<Severity>(lower(call.value("--severity")));
    if (!observation.severity) throw Misuse("--severity is info, warning or critical");
  }
  order(settings, report_order(name, observation), Runtime::Mode::errand);
  return 0;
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
