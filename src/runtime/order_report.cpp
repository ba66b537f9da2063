// What `report` and `wrap` say, and what is made of it.
#include <fmt/format.h>

#include "barkonce/engine/user_alerts.hpp"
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
  if (whole && known != nullptr && known->state.open() && known->finding().summary == finding.summary &&
      !call.order.contains("user") && user_of(*known).empty())
    return known->finding();

  const Diagnosis diagnosis = call.runtime.settings().causes.diagnose(message, std::nullopt);
  if (!whole && !diagnosis.cause.line.empty()) finding.summary = diagnosis.cause.line;
  if (diagnosis.cause.kind != CauseClass::unknown) {
    finding.cause = diagnosis.cause;
    if (diagnosis.cause.line == finding.summary) finding.detail = diagnosis.advice;
  }
  return finding;
}

Observation observation_in(const Call& call, const std::string& name) {
  Observation observation{.verdict = call.order.at("ok") == true ? Verdict::ok : Verdict::failing,
                          .finding = call.order.at("finding"),
                          .severity = member(call.order, "severity").get<std::optional<Severity>>()};
  if (call.order.contains("message")) {
    const std::string message = call.text("message");
    observation.finding =
        observation.verdict == Verdict::ok ? Finding{.summary = message} : failure_in(call, name, message);
  }
  return observation;
}

void push(const Call& call, Push push) {
  if (const auto full = call.alerts.no_room(); full && call.alerts.find(push.key) == nullptr) {
    if (push.observation.verdict == Verdict::failing) {
      call.runtime.core().raise_notice(std::string(own::limit),
                                       {.summary = fmt::format("{} was refused, because {}: {}", push.key,
                                                               *full, push.observation.finding.summary),
                                        .headline = "barkonce has no room for more alerts"},
                                       call.now);
    }
    throw Refusal(*full);
  }
  call.alerts.push(std::move(push), call.now);
}

void report_for_user(const Call& call, const std::string& name, Observation observation) {
  const std::string user = call.text("user");
  if (auto made = push_for_user(call.alerts, user, name, std::move(observation), call.now))
    push(call, std::move(*made));
  // Otherwise the job would seem to check in, and its heartbeat would page for no visible reason.
  const auto* record = call.runtime.scheduler().find(name);
  if (record == nullptr || !record->settings.check->takes_pings()) return call.done(Json::object());
  call.done(
      {{"warning", fmt::format(R"(this is no ping: [check.{}] does not have user = "{}")", name, user)}});
}

}  // namespace

void report(const Call& call) {
  if (!is_report_name(call.text("name"))) throw Refusal("that is not a name for an alert");
  std::string name = storable_name(call.text("name"));
  Observation observation = observation_in(call, name);
  if (call.order.contains("user")) {
    const auto& users = call.runtime.settings().users_of_checks;
    const auto allowed = users.find(name);
    if (allowed == users.end() || allowed->second != call.text("user"))
      return report_for_user(call, name, std::move(observation));
  }

  Scheduler& scheduler = call.runtime.scheduler();
  if (const auto* record = scheduler.find(std::string(check_of(name)))) {
    if (record->settings.check->takes_pings() && name == record->settings.name) {
      const Ping ping{observation.verdict == Verdict::ok ? Ping::Kind::success : Ping::Kind::failure,
                      observation.finding.summary, observation.finding, observation.severity};
      return scheduler.ping(name, ping, [done = call.done] { done(Json::object()); });
    }
    if (!call.order.contains("job")) {
      throw Refusal(fmt::format("\"{}\" is a {} check, which barkonce runs itself; report under another name",
                                record->settings.name, record->settings.kind));
    }
    name = "job:" + name;  // The job has already run, so a refusal would only lose its failure.
  }
  // Another user's alert must not stand for this one, which would then count as already sent.
  if (const Alert* known = call.alerts.find(name); known != nullptr && !user_of(*known).empty()) {
    if (observation.verdict == Verdict::ok) return call.done(Json::object());
    call.alerts.resolve(glob_for(name), "barkonce, because its own user now reports under this name",
                        call.now);
  }
  push(call, {.key = name, .observation = std::move(observation)});
  call.done(Json::object());
}

}  // namespace orders
}  // namespace barkonce
