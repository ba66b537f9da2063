// What `report` and `wrap` say, and what is made of it.
#include <fmt/format.h>

#include "order_call.hpp"

namespace barkonce {

BARKONCE_STORED(Cause, kind, line)
BARKONCE_STORED(Finding, summary, headline, detail, command, cause)

Json report_order(const std::string& name, const Observation& observation) {
  return {{"order", "report"},
          {"name", name},
          {"ok", observation.verdict == Verdict::ok},
          {"finding", observation.finding},
          {"severity", observation.severity}};
}

namespace orders {
namespace {

// Of a job's whole output, the most telling line stands for the rest.
Finding failure_in(const Call& call, const std::string& name, const std::string& message) {
  constexpr std::size_t brief = 200;
  if (message.empty()) return {.summary = name + " reported a failure"};
  const bool whole = message.size() <= brief || message.find('\n') == std::string::npos;
  Finding finding{.summary = whole ? quotable(message) : quotable_last_line(message)};
  // Compiling the cause rules takes longer than all the rest of a report, and most reports are repeats.
  const Alert* known = call.alerts.find(name);
  if (whole && known != nullptr && known->state.open() && known->finding().summary == finding.summary)
    return known->finding();

  const Diagnosis diagnosis = call.runtime.settings().causes.diagnose(message, std::nullopt);
  if (!whole && !diagnosis.cause.line.empty()) finding.summary = diagnosis.cause.line;
  if (diagnosis.cause.kind != CauseClass::unknown) {
    finding.cause = diagnosis.cause;
    if (diagnosis.cause.line == finding.summary) finding.detail = diagnosis.advice;
  }
  return finding;
}

}  // namespace

void report(const Call& call) {
  const std::string name = storable_name(call.text("name"));
  Observation observation{.verdict = call.order.at("ok") == true ? Verdict::ok : Verdict::failing,
                          .finding = call.order.at("finding"),
                          .severity = member(call.order, "severity").get<std::optional<Severity>>()};
  if (call.order.contains("message")) {
    const std::string message = call.text("message");
    observation.finding =
        observation.verdict == Verdict::ok ? Finding{.summary = message} : failure_in(call, name, message);
  }
  Scheduler& scheduler = call.runtime.scheduler();
  if (const auto* record = scheduler.find(std::string(check_of(name)))) {
    if (!record->settings.check->takes_pings() || name != record->settings.name) {
      throw Refusal(fmt::format("\"{}\" is a {} check, which barkonce runs itself; report under another name",
                                record->settings.name, record->settings.kind));
    }
    const Ping ping{observation.verdict == Verdict::ok ? Ping::Kind::success : Ping::Kind::failure,
                    quotable(observation.finding.summary)};
    return scheduler.ping(name, ping, [done = call.done] { done(Json::object()); });
  }
  if (const auto full = call.alerts.no_room(); full && call.alerts.find(name) == nullptr)
    throw Refusal(*full);
  call.alerts.push({.key = name, .observation = std::move(observation)}, call.now);
  call.done(Json::object());
}

}  // namespace orders
}  // namespace barkonce
