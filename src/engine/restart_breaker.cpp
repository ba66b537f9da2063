#include "barkonce/engine/restart_breaker.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/retry/backoff.hpp"

namespace barkonce {
namespace {

using Phase = ServiceStop::Phase;

constexpr Duration still_looping = 1min;  // A loop whose last crash is older may have healed.
constexpr Duration longest_cooldown = 24h;

// The name comes from a log line. It must not pass as an option, a pattern, or the "all" of supervisorctl
// and PM2.
bool safe_name(std::string_view name) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; };
  const auto allowed = [&](char c) {
    return plain(c) || std::string_view("@.:/-\\").find(c) != std::string::npos;
  };
  return !name.empty() && plain(name.front()) && std::ranges::all_of(name, allowed) && name != "all";
}

Command for_service(Command command, std::string_view service) {
  for (auto& argument : command.arguments) argument = replace_all(std::move(argument), "{service}", service);
  return command;
}

std::string command_line(const Command& command) {
  std::string line;
  for (const auto& argument : command.arguments) line += (line.empty() ? "" : " ") + shell_word(argument);
  return mask_secrets(line);
}

// For most supervisors, the start command is the stop command with one word changed.
std::string start_command(const StopPolicy& policy, std::string_view service, const ServiceRuns& runs) {
  if (policy.resume) return command_line(for_service(*policy.resume, service));
  Command start = policy.stop;
  const auto verb = std::ranges::find(start.arguments, "stop");
  if (verb == start.arguments.end()) return runs.start_command;
  *verb = "start";
  return command_line(for_service(start, service));
}

}  // namespace

RestartBreaker::RestartBreaker(const RuleSet& rules, AlertTable& alerts, const Suppressor& suppressor,
                               EventLog& events, Time now)
    : rules_(rules), alerts_(alerts), suppressor_(suppressor), events_(events) {
  // A command that a crash interrupted has probably run, and it must not run twice.
  for (const Alert& alert : alerts.open()) {
    ServiceStop& stop = alerts.edit(alert).stop;
    if (stop.phase == Phase::stopping) stop = {Phase::stopped, stop.resumes, now};
    if (stop.phase == Phase::resuming) stop.phase = Phase::resumed;
    stop.at = std::min(stop.at, now);
  }
}

void RestartBreaker::correct(Alert& alert, Observation& observation) {
  if (!alert.stop.keeps_service_down() || observation.verdict == Verdict::unknown) return;
  if (alert.stop.phase == Phase::stopped && observation.runs &&
      observation.runs->last_start > alert.stop.at) {
    alert.stop.phase = Phase::done;
    alerts_.must_store(alert);
  } else if (observation.verdict == Verdict::ok) {
    observation = {.verdict = Verdict::failing, .finding = *alert.finding, .severity = alert.state.severity};
  }
}

void RestartBreaker::stop_if_looping(Alert& alert, const ServiceRuns& runs, Time now) {
  const auto& policy = rules_.policy(alert.key).on_permanent;
  const bool first = alert.stop.phase == Phase::none;
  const bool relapsed = alert.stop.phase == Phase::resumed && runs.last_crash > alert.stop.at;
  if (!policy || !(first || relapsed) || !alert.state.first_notified_at || !alert.state.permanent ||
      runs.last_crash < now - still_looping || suppressor_.muted(alert, now)) {
    return;
  }

  const bool safe = safe_name(alert.instance());
  alert.stop = {safe ? Phase::stopping : Phase::done, alert.stop.resumes, now};
  alerts_.must_store(alert);
  if (safe) actions_.push_back({alert.key, for_service(policy->stop, alert.instance())});
  if (!first) return;

  std::string note =
      safe ? "barkonce is stopping it." : "barkonce will not stop it: its name is not safe in a command.";
  if (const auto start = start_command(*policy, alert.instance(), runs); safe && !start.empty()) {
    if (policy->resume)
      note += fmt::format(" It will try it again in {}.", human_duration(policy->resume_after));
    note += " To start it again: " + start;
  }
  events_.add_note(alert, std::move(note), now);
}

std::optional<Time> RestartBreaker::resumes_at(const Alert& alert) const {
  if (alert.stop.phase != Phase::stopped) return std::nullopt;
  const auto& policy = rules_.policy(alert.key).on_permanent;
  if (!policy || !policy->resume) return std::nullopt;
  return alert.stop.at +
         doubled(policy->resume_after, alert.stop.resumes, std::max(longest_cooldown, policy->resume_after));
}

void RestartBreaker::resume_if_due(Alert& alert, Time now) {
  if (const auto due = resumes_at(alert); !due || now < *due || suppressor_.muted(alert, now)) return;
  alert.stop = {Phase::resuming, alert.stop.resumes + 1, now};
  alerts_.must_store(alert);
  actions_.push_back(
      {alert.key, for_service(*rules_.policy(alert.key).on_permanent->resume, alert.instance())});
}

void RestartBreaker::finished(Alert& alert, const Action& action, const Exit& exit, Time now) {
  const bool stopping = alert.stop.phase == Phase::stopping;
  std::string note =
      fmt::format("{} it with: {}", stopping ? "Stopped" : "Started", command_line(action.command));
  if (!exit.succeeded()) {
    note = sanitized(fmt::format("Could not {} it: `{}` failed ({}). {}", stopping ? "stop" : "start",
                                 command_line(action.command), describe(exit),
                                 exit.errors.empty() ? exit.output : exit.errors));
  }
  events_.add_history(alert, EventType::action, note, now);
  if (stopping && !exit.succeeded()) events_.notify(alert, note, now);

  if (stopping == exit.succeeded()) {
    alert.stop = {Phase::stopped, alert.stop.resumes, now};
  } else {
    alert.stop.phase = stopping ? Phase::done : Phase::resumed;
  }
}

}  // namespace barkonce
