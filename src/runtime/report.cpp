#include "report.hpp"

#include <fmt/format.h>

#include "barkonce/engine/user_alerts.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

// Of a job's whole output, the line that best explains the failure becomes the summary.
Finding failure_in(const Runtime& runtime, const control::Report& report, const std::string& name) {
  constexpr std::size_t brief = 200;
  const std::string& message = *report.message;
  if (message.empty()) return {.summary = name + " reported a failure"};
  const bool whole = message.size() <= brief || message.find('\n') == std::string::npos;
  Finding finding{.summary = whole ? sanitized(message) : sanitized_last_line(message)};
  // Compiling the cause rules takes longer than all the rest of a report, and most reports are repeats.
  const Alert* known = runtime.engine().alerts().find(name);
  if (whole && known != nullptr && known->state.open() && known->finding->summary == finding.summary &&
      !report.user && user_of(*known).empty()) {
    return *known->finding;
  }

  const Diagnosis diagnosis = runtime.settings().causes.diagnose(message, std::nullopt);
  if (!whole && !diagnosis.cause.line.empty()) finding.summary = diagnosis.cause.line;
  if (diagnosis.cause.kind != CauseClass::unknown) {
    finding.cause = diagnosis.cause;
    if (diagnosis.cause.line == finding.summary) finding.detail = diagnosis.advice;
  }
  return finding;
}

void push_if_room(Core& core, Push push, Time now) {
  const AlertTable& alerts = core.engine().alerts();
  if (const auto full = alerts.no_room(); full && alerts.find(push.key) == nullptr) {
    if (push.observation.verdict == Verdict::failing) {
      const auto summary =
          fmt::format("{} was refused, because {}: {}", push.key, *full, push.observation.finding.summary);
      core.raise_own_alert(std::string(own::limit),
                           {.summary = summary, .headline = "barkonce has no room for more alerts"}, now);
    }
    throw std::runtime_error(*full);
  }
  core.engine().push(std::move(push), now);
}

}  // namespace

void apply_report(Runtime& runtime, const control::Report& report, const control::Respond& done) {
  if (!is_report_name(report.name)) throw std::runtime_error("that is not a name for an alert");
  const Time now = runtime.now();
  Engine& engine = runtime.core().engine();
  std::string name = storable_name(report.name);
  Observation observation{.verdict = report.ok ? Verdict::ok : Verdict::failing,
                          .finding = report.finding,
                          .severity = report.severity};
  if (report.message)
    observation.finding = report.ok ? Finding{.summary = *report.message} : failure_in(runtime, report, name);

  const CheckStatus* check = runtime.scheduler().find(std::string(check_of(name)));
  const bool heartbeat =
      check != nullptr && check->settings.check->takes_pings() && name == check->settings.name;
  const auto& users = runtime.settings().users_of_checks;
  if (report.user && (!users.contains(name) || users.at(name) != *report.user)) {
    if (auto push = push_for_user(engine, *report.user, name, std::move(observation), now))
      push_if_room(runtime.core(), std::move(*push), now);
    // Without a warning the job would seem to check in, and its heartbeat would fire for no visible reason.
    constexpr auto no_ping = R"(this is no ping: [check.{}] does not have user = "{}")";
    return done({.warning = heartbeat ? fmt::format(no_ping, name, *report.user) : ""});
  }
  if (heartbeat) {
    const Ping ping{report.ok ? Ping::Kind::success : Ping::Kind::failure, observation.finding.summary,
                    observation.finding, observation.severity};
    return runtime.scheduler().ping(name, ping, [done] { done({}); });
  }
  if (check != nullptr) {
    if (!report.job) {
      throw std::runtime_error(
          fmt::format("\"{}\" is a {} check, which barkonce runs itself; report under another name",
                      check->settings.name, check->settings.kind));
    }
    name = "job:" + name;  // The job has already run, so a refusal would only lose its failure.
  }
  // Another user's alert must not stand for this one, which would then count as already sent.
  if (const Alert* known = engine.alerts().find(name); known != nullptr && !user_of(*known).empty()) {
    if (report.ok) return done({});
    engine.resolve(glob_for(name), "barkonce, because its own user now reports under this name", now);
  }
  push_if_room(runtime.core(), {.key = name, .observation = std::move(observation)}, now);
  done({});
}

}  // namespace barkonce
