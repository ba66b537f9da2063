// The `command` and `nagios` checks, which differ in how they read an exit.
#include <fmt/format.h>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "kinds.hpp"
#include "probe.hpp"

namespace barkonce {
namespace {

std::string_view last_line(std::string_view text) { return trim(text).substr(trim(text).rfind('\n') + 1); }

// A command in a string is started by a shell, so a missing program shows as the shell's error.
std::optional<std::string> launch_problem(const Command& command, const Exit& exit) {
  if (!exit.launch_error.empty()) return sanitized(exit.launch_error);
  const auto last_error = last_line(exit.errors);
  const bool by_shell = command.arguments[0] == "/bin/sh" && last_error.starts_with("/bin/sh: ");
  if (by_shell && (exit.status == 126 || exit.status == 127)) return sanitized(last_error);
  return std::nullopt;
}

Finding failure_of(const Command& command, const Exit& exit, const Causes& causes) {
  const auto status = exit.timed_out ? std::nullopt : std::optional(exit.status);
  auto [cause, advice, retry] = causes.diagnose(exit.output + "\n" + exit.errors, status);
  if (cause.line.empty())
    cause.line = sanitized_last_line(trim(exit.errors).empty() ? exit.output : exit.errors);
  const auto how = exit.timed_out ? "timed out after " + human_duration(command.timeout) : describe(exit);
  Finding finding{.summary = cause.line.empty() ? how : fmt::format("{}: {}", how, cause.line)};
  if (!advice.empty()) finding.detail = fmt::format("{}. {}", how, advice);
  if (!cause.line.empty() || cause.kind != CauseClass::unknown) finding.cause = cause;
  return finding;
}

CheckResult evaluate_command(const Command& command, const Exit& exit, const Causes& causes) {
  if (exit.succeeded()) return result_of(Level::ok, {describe(exit)});
  return result_of(Level::critical, failure_of(command, exit, causes));
}

// The exit status decides. The first line, up to its performance data, explains.
CheckResult evaluate_plugin(const Command& command, const Exit& exit, const Causes& causes) {
  constexpr std::array levels{Level::ok, Level::warning, Level::critical};
  constexpr int unknown = 3;
  if (exit.timed_out || exit.status > unknown) return evaluate_command(command, exit, causes);
  const auto text = trim(trim(exit.output).empty() ? exit.errors : exit.output);
  auto summary = sanitized(masked_part(text, text.substr(0, text.find_first_of("|\n"))));
  if (summary.empty()) summary = describe(exit);
  if (exit.status == unknown) return {.blind = summary};
  return result_of(levels[exit.status], {.summary = summary, .cause = Cause{.line = summary}});
}

class CommandCheck final : public Probe {
 public:
  using Evaluate = CheckResult (*)(const Command&, const Exit&, const Causes&);

  CommandCheck(const config::Section& section, Evaluate evaluate)
      : command_(section.command("command").value_or(Command{})), evaluate_(evaluate) {
    section.require("command");
  }

  bool has_time_limit() const override { return true; }

  void probe(IoServices& io, const Run& run, Done done) override {
    command_.timeout = run.timeout;
    io.probe(command_, [this, alive = shared_from_this(), done = std::move(done)](const Exit& exit) {
      const auto problem = launch_problem(command_, exit);
      done(problem ? CheckResult{.blind = problem} : evaluate_(command_, exit, causes_));
    });
  }

 private:
  Command command_;
  Evaluate evaluate_;
};

}  // namespace

checks::CheckPtr checks::command(const config::Section& section) {
  return std::make_shared<CommandCheck>(section, evaluate_command);
}

checks::CheckPtr checks::nagios(const config::Section& section) {
  return std::make_shared<CommandCheck>(section, evaluate_plugin);
}

}  // namespace barkonce
