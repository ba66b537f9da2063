// Stops a service whose restarts cannot help, and tries it again later.
#include <fmt/format.h>

#include <algorithm>

#include "barkonce/engine/alerts.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/retry/backoff.hpp"

namespace barkonce {
namespace {

using Phase = Stop::Phase;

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

std::string typed(const Command& command) {
  std::string line;
  for (const auto& argument : command.arguments) line += (line.empty() ? "" : " ") + shell_word(argument);
  return mask_secrets(line);
}

// Most supervisors' commands differ in that one word.
std::string start_command(const StopPolicy& policy, std::string_view service, const ServiceRuns& runs) {
  if (policy.resume) return typed(for_service(*policy.resume, service));
  Command start = policy.stop;
  const auto verb = std::ranges::find(start.arguments, "stop");
  if (verb == start.arguments.end()) return runs.start_command;
  *verb = "start";
  return typed(for_service(start, service));
}

}  // namespace

// A service that we stopped looks ok to its check, which takes that for a person's doing.
void Alerts::guard_stop(Entry& alert, Observation& observation) {
  if (!alert.stop.holds_service() || observation.verdict == Verdict::unknown) return;
  if (alert.stop.phase == Phase::stopped && observation.runs &&
      observation.runs->last_start > alert.stop.at) {
    alert.stop.phase = Phase::done;
    touch(alert);
  } else if (observation.verdict == Verdict::ok) {
    observation = {.verdict = Verdict::failing, .finding = alert.finding(), .severity = alert.state.severity};
  }
}

void Alerts::consider_stop(Entry& alert, const ServiceRuns& runs, Time now) {
  const auto& policy = rules_.policy(alert.key).on_permanent;
  const bool first = alert.stop.phase == Phase::none;
  const bool relapsed = alert.stop.phase == Phase::resumed && runs.last_crash > alert.stop.at;
  if (!policy || !(first || relapsed) || !alert.state.announced_at || !alert.state.permanent ||
      runs.last_crash < now - still_looping || quiet_time(alert, now)) {
    return;
  }

  const bool safe = safe_name(alert.instance());
  alert.stop = {safe ? Phase::stopping : Phase::done, alert.stop.resumes, now};
  touch(alert);
  if (safe) effects_.actions.push_back({alert.key, for_service(policy->stop, alert.instance())});
  if (!first) return;

  std::string note =
      safe ? "barkonce is stopping it." : "barkonce will not stop it: its name is not safe in a command.";
  if (const auto start = start_command(*policy, alert.instance(), runs); safe && !start.empty()) {
    if (policy->resume) note += fmt::format(" It will try it again in {}.", spoken(policy->resume_after));
    note += " To start it again: " + start;
  }
  // The alert that was just made says so, if there is one.
  auto& made = effects_.announcements;
  const auto own = std::find_if(made.rbegin(), made.rend(), [&](const auto& each) {
    return !each.channels.empty() && each.event.alert == alert.key;
  });
  if (own == made.rend()) return tell(alert, std::move(note), now);
  own->event.note = std::string(trim(own->event.note + " " + note));
}

void Alerts::tell(Entry& alert, std::string note, Time now) {
  Announcement& announcement = record(alert, EventType::escalated, now);
  announcement.event.note = std::move(note);
  announcement.channels = audience(alert);
  alert.state.said_at = now;
}

std::optional<Time> Alerts::resumes_at(const Alert& alert) const {
  if (alert.stop.phase != Phase::stopped) return std::nullopt;
  const auto& policy = rules_.policy(alert.key).on_permanent;
  if (!policy || !policy->resume) return std::nullopt;
  return alert.stop.at +
         doubled(policy->resume_after, alert.stop.resumes, std::max(longest_cooldown, policy->resume_after));
}

void Alerts::consider_resume(Entry& alert, Time now) {
  if (const auto due = resumes_at(alert); !checks_run_ || !due || now < *due || quiet_time(alert, now))
    return;
  alert.stop = {Phase::resuming, alert.stop.resumes + 1, now};
  touch(alert);
  effects_.actions.push_back(
      {alert.key, for_service(*rules_.policy(alert.key).on_permanent->resume, alert.instance())});
}

void Alerts::acted(const Action& action, const Exit& exit, Time now) {
  const auto found = open_.find(action.key);
  if (found == open_.end() || !found->stop.holds_service()) return;
  Entry& alert = *found;
  const bool stopping = alert.stop.phase == Phase::stopping;

  std::string note = fmt::format("{} it with: {}", stopping ? "Stopped" : "Started", typed(action.command));
  if (!exit.succeeded()) {
    note = quotable(fmt::format("Could not {} it: `{}` failed ({}). {}", stopping ? "stop" : "start",
                                typed(action.command), describe(exit),
                                exit.errors.empty() ? exit.output : exit.errors));
  }
  record(alert, EventType::action, now).event.note = note;
  if (stopping && !exit.succeeded()) tell(alert, note, now);

  if (stopping == exit.succeeded()) {
    alert.stop = {Phase::stopped, alert.stop.resumes, now};
  } else {
    alert.stop.phase = stopping ? Phase::done : Phase::resumed;
  }
  effects_.checks_to_run.emplace(alert.check());
  schedule(alert, now);
}

}  // namespace barkonce
