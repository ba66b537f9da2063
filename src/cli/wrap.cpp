#include <fmt/format.h>
#include <sys/resource.h>

#include <csignal>
#include <cstring>

#include "barkonce/jobs/job.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/store/lock.hpp"
#include "barkonce/system/streams.hpp"
#include "commands.hpp"
#include "output.hpp"

namespace barkonce::cli {
namespace {

Job job_of(const Invocation& invocation) {
  Job job{.name = invocation.alert_name(),
          .arguments = invocation.rest,
          .key = invocation.value("--key"),
          .timeout = invocation.duration("--timeout"),
          .retry_timeout = invocation.has("--attempts")};
  if (job.arguments.empty()) throw UsageError("wrap needs a command after --");
  // An unset variable must not turn a job with side effects into one without.
  if (invocation.has("--key") && job.key.empty()) throw UsageError("--key is empty");
  for (const auto& list : invocation.values("--try")) {
    for (const auto value : split(list, ',')) job.values.emplace_back(trim(value));
  }
  if (std::ranges::count(job.values, "") > 0) throw UsageError("--try has an empty value");
  const auto has_placeholder = [](const std::string& argument) {
    return argument.find("{}") != std::string::npos;
  };
  if (!job.values.empty() && std::ranges::none_of(job.arguments, has_placeholder))
    throw UsageError("--try needs a {} in the command, for its values to replace");
  if (invocation.has("--expect")) {
    job.expect = invocation.value("--expect");
    if (const auto problem = pattern_problem(*job.expect)) throw UsageError("--expect: " + *problem);
  }
  constexpr std::int64_t most_attempts = 1000;
  job.retry.attempts = static_cast<int>(std::min(
      most_attempts, invocation.number("--attempts", 1).value_or(job.key.empty() ? job.retry.attempts : 1)));
  job.breaker.failures = std::max(job.breaker.failures, job.retry.attempts);
  return job;
}

void warn(std::string_view what, const std::exception& error) {
  print_warning(fmt::format("{}: {}", what, sanitized(error.what())));
}

// A broken configuration does not stop the job, unless --key needs the database to prevent a second run.
std::optional<Settings> settings_for(const Invocation& invocation, const Job& job) {
  try {
    return settings_to_report(invocation);
  } catch (const config::Invalid& invalid) {
    if (!job.key.empty()) throw;
    warn("running the job unwatched", invalid);
    return std::nullopt;
  }
}

// A job that barkonce could not run has failed like any other.
JobResult run_or_explain(const Job& job, const std::optional<Settings>& settings) try {
  const bool has_store = settings && !is_another_users(settings->database);
  if (!job.key.empty() && !has_store)
    throw std::runtime_error("--key needs a database of your own, so give -c a configuration of your own");
  // Another database would not know that the key has run.
  if (!job.key.empty() && !settings->knows_database)
    throw std::runtime_error("--key needs the database, and the configuration has errors");
  return run_job(job, has_store ? settings->database : "");
} catch (const std::runtime_error& error) {
  warn("could not run the job", error);
  const Finding finding{.summary = fmt::format("{} could not be run: {}", job.name, sanitized(error.what())),
                        .headline = job.name + " could not be run"};
  return {.status = exit_failed, .observation = Observation{.verdict = Verdict::failing, .finding = finding}};
}

void report_result(const Job& job, const Settings& settings, const JobResult& result) try {
  // A success that changes nothing is reported only to raise the alert about errors in the configuration.
  if (!result.observation && (settings.problems.empty() || result.status != 0)) return;
  const Observation observation = result.observation.value_or(Observation{});
  execute(settings, control::Report{.name = job.name,
                                    .ok = observation.verdict == Verdict::ok,
                                    .finding = observation.finding,
                                    .severity = observation.severity,
                                    .job = true});
} catch (const std::exception& error) {
  warn("could not report the job's result", error);
}

int wrap(const Invocation& invocation) {
  Job job = job_of(invocation);
  const auto settings = settings_for(invocation, job);
  if (settings) job.causes = settings->causes;
  JobResult result = run_or_explain(job, settings);

  std::signal(SIGPIPE, SIG_IGN);
  if (!write_all(STDOUT_FILENO, result.output.view())) {
    result.status = exit_failed;
    result.signal = errno == EPIPE ? SIGPIPE : 0;
    if (result.signal == 0) std::perror("barkonce: cannot write the job's output");
  }
  dup2(STDERR_FILENO, STDOUT_FILENO);  // The pipeline can go on, and the console channel stays out of it.
  if (settings) report_result(job, *settings, result);
  if (result.signal != 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(result.signal, SIG_DFL);
    std::raise(result.signal);
  }
  return result.status;
}

}  // namespace

Subcommand wrap_command() {
  return {
      "wrap",
      "Run a job, retry only what can heal, and alert when it finally fails",
      wrap,
      {{"NAME", nullptr, "The job's alert", Parameter::required},
       {"--try", "A,B", "Values for {} in the command: its fallback chain", Parameter::any},
       {"--key", "KEY", "Never run this key again once it has succeeded; --attempts then defaults to 1"},
       {"--expect", "REGEX", "Output that lacks this is a failure"},
       {"--attempts", "N", "How often each value may run, if it fails in a way that can heal (default 4)"},
       {"--timeout", "DURATION", "End a run that takes longer; only --attempts repeats it"}},
      "The command follows --, and wrap exits as it last did. Only a run that succeeds reaches standard "
      "output.\n"
      "Example: barkonce wrap digest --try cheap,dear -- ./ask --model {}",
      true};
}

}  // namespace barkonce::cli
