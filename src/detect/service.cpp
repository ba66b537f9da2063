#include "service.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "barkonce/model/text.hpp"

namespace barkonce::detect {
namespace {

constexpr std::size_t crashes_kept = 3;

const Supervisor& supervisor_named(std::string_view name) {
  const auto all = supervisors();
  const auto found = std::ranges::find(all, name, &Supervisor::name);
  return found == all.end() ? unseen_supervisor() : *found;
}

std::string_view short_name(std::string_view name) {
  constexpr std::string_view suffix = ".service";
  return name.substr(0, name.size() - (name.ends_with(suffix) ? suffix.size() : 0));
}

std::string command(const Service& service, std::string_view form) {
  // Only a file can be shown by its path.
  if (form.find("{log}") != std::string_view::npos && service.source.find_first_of("/.") == std::string::npos)
    return {};
  auto parts = split(short_name(service.name), '/');
  if (parts.size() != 3) parts = {"", "", short_name(service.name)};
  return fmt::format(fmt::runtime(form), fmt::arg("user", service.user ? " --user" : ""),
                     fmt::arg("space", shell_word(parts[0])), fmt::arg("pod", shell_word(parts[1])),
                     fmt::arg("name", shell_word(parts[2])),
                     fmt::arg("log", shell_word(printable(service.source))));
}

std::string describe_exit(const Crash& crash) {
  if (!crash.status) return {};
  const char* const signal = *crash.status > 128 ? sigabbrev_np(*crash.status - 128) : nullptr;
  if (signal == nullptr) return fmt::format(", exit {}", *crash.status);
  return fmt::format(", killed by SIG{}{}", signal,
                     crash.by_signal ? "" : fmt::format(" (exit {})", *crash.status));
}

std::string advice_for(const Crash& crash) {
  if (!crash.reason.advice.empty() || crash.reason.has_class()) return crash.reason.advice;
  if (crash.status == 128 + SIGKILL)
    return "The cause is unknown: look for a memory limit, or whatever else killed it.";
  if (crash.status == 128 + SIGSEGV)
    return "The cause is unknown: the program itself crashed, so look for a core dump.";
  if (crash.status == 0)
    return "The cause is unknown: it ends by itself, though it is meant to keep running.";
  if (crash.reason.line.empty() && crash.out_of_reach)
    return "The cause is unknown: too much was logged before the exit to search it all.";
  return crash.reason.line.empty() ? "The cause is unknown: nothing in the log says why."
                                   : "The cause is unknown; this is its last error.";
}

}  // namespace

bool Service::has_counted(const Restart& restart) const {
  if (restarts.empty()) return false;
  if (restarts.front().log != restart.log && restart.at < restarts.front().at && restart.at >= tally.first &&
      tally.count > 0)
    return true;
  return std::ranges::any_of(restarts, [&](const Restart& known) {
    return known.log != restart.log && known.line == restart.line &&
           std::chrono::abs(known.at - restart.at) < 1s;
  });
}

bool Service::count_restart(Restart restart, const LoopSettings& settings) {
  // After the clock steps back, the restarts that were counted lie in the future.
  if (!restarts.empty() && restart.at + settings.window < restarts.front().at) restarts.clear();
  restarts.insert(std::ranges::upper_bound(restarts, restart.at, {}, &Restart::at), restart);
  const auto within = [&](std::size_t wanted, Duration window) {
    return restarts.size() >= wanted && restarts.back().at - restarts[restarts.size() - wanted].at <= window;
  };
  const bool fast = within(settings.restarts, settings.window);
  const bool slow = within(settings.slow_restarts, settings.slow_window);
  if (fast || slow) {
    const auto needed = fast ? settings.restarts : settings.slow_restarts;
    const Time first = restarts[restarts.size() - needed].at;
    const Duration usual_gap =
        (restarts.back().at - first) / std::max<std::int64_t>(1, std::int64_t(needed) - 1);
    recovery_time = fast ? settings.window : std::max(settings.window, 3 * usual_gap);
    if (!failure.failing) {
      count = std::int64_t(needed) - 1;
      began = first;
    }
  }
  if (restarts.size() > std::max(settings.restarts, settings.slow_restarts)) restarts.erase(restarts.begin());
  if (count++ == 0) began = restart.at;
  tally.include(restart.at);
  ++tally.count;
  return fast || slow || failure.failing;
}

void Service::count_give_up(Time at, const LoopSettings& settings) {
  last_crash = at;
  recovery_time = settings.window;
  if (!failure.failing) {
    const auto recent = std::ranges::lower_bound(restarts, at - settings.window, {}, &Restart::at);
    count = restarts.end() - recent;
    began = count > 0 ? recent->at : at;
  }
  tally.include(at);
  tally.gave_up = true;
}

// The restarts are cleared so that one later restart does not add up with them to a slow loop.
void Service::forget_loop() {
  failure.forget();
  failure.until.reset();
  restarts.clear();
  crashes.clear();
  count = 0;
  gave_up = backing_off = false;
}

// Most units only start and exit successfully, and need no checkpoint.
bool Service::worth_storing() const {
  return last_crash || failure.last_reported || !stop_requests.empty() || kept_alive ||
         supervisor == unseen_supervisor().name;
}

bool Service::may_be_looping(Time now, const LoopSettings& settings) const {
  if (has_failed) return true;
  if (!restarts.empty() && restarts.back().at + std::max(settings.window, settings.slow_window) >= now)
    return true;
  if (last_seen + settings.window < now) return false;
  // Except under systemd, a restart is recognised only from the exit or the start before it.
  return supervisor == unseen_supervisor().name ||
         (!pending_exits.empty() && !supervisor_named(supervisor).logs_stops);
}

void Service::shift(Duration step) {
  failure.shift(step);
  for (auto& [worker, crash] : pending_exits) crash.at += step;
  for (auto& [worker, at] : stop_requests) at += step;
  for (Restart& restart : restarts) restart.at += step;
  for (Crash& crash : crashes) crash.at += step;
  for (Time* at : {&last_seen, &began, &noted_at, &tally.first, &tally.last}) *at += step;
  for (auto* at : {&last_crash, &last_start}) {
    if (*at) **at += step;
  }
  for (auto* point : {&start, &end, &previous_end}) {
    if (*point) (*point)->at += step;
  }
}

void Service::add_crash(Crash crash) {
  if (crashes.size() == crashes_kept) crashes.erase(crashes.begin());
  crashes.push_back(std::move(crash));
}

// A cause that may come from another program must appear in two runs. A run without a cause does not hide the
// cause of an earlier run.
const Crash* Service::likeliest_crash() const {
  const auto credible = [&](const Crash& crash) {
    const auto alike = std::ranges::count_if(crashes, [&](const Crash& other) {
      return other.reason.advice == crash.reason.advice &&
             other.reason.line.empty() == crash.reason.line.empty();
    });
    return crash.sure || alike > 1 || crashes.size() == 1;
  };
  for (const bool has_class : {true, false}) {
    for (auto crash = crashes.rbegin(); crash != crashes.rend(); ++crash) {
      const bool has_cause = has_class ? crash->reason.has_class() : !crash->reason.line.empty();
      if (has_cause && credible(*crash)) return &*crash;
    }
  }
  return nullptr;
}

Finding Service::finding() const {
  Crash crash = crashes.empty() ? Crash{} : crashes.back();
  if (const Crash* const likeliest = likeliest_crash()) {
    crash = *likeliest;
  } else {
    crash.reason = {};
  }
  const auto advice = advice_for(crash);
  if (crash.reason.line.empty()) crash.reason.line = crash.exit_line;

  const Duration span = span_of(began, restarts.empty() ? began : restarts.back().at);
  Finding found{.command = command(*this, supervisor_named(supervisor).inspect_command),
                .cause = crash.reason.cause()};
  const auto* const down = count > 0 ? "keeps crashing and is down" : "has crashed and is down";
  found.headline = fmt::format("{} {}", short_name(name), gave_up ? down : "is crash-looping");
  found.summary = fmt::format("{} restarted {} in {}", name, counted(count, "time"), format_duration(span));
  auto detail = fmt::format("{} in {}", counted(count, "restart"), human_duration(span));
  if (gave_up || backing_off) {
    const auto verdict = fmt::format("{} {}", supervisor, gave_up ? "gave up" : "is backing off");
    found.summary = count > 0 ? fmt::format("{}; {}", found.summary, verdict)
                              : fmt::format("{} does not stay up; {}", name, verdict);
    detail = count > 0 ? fmt::format("{}, then {}", detail, verdict) : verdict;
  }
  found.detail = trim(fmt::format("{}{}. {}", detail, describe_exit(crash), advice));
  return found;
}

ServiceRuns Service::runs() const {
  return {last_crash, last_start, command(*this, supervisor_named(supervisor).start_command)};
}

}  // namespace barkonce::detect
