#pragma once

#include <map>

#include "barkonce/runtime/client.hpp"
#include "barkonce/store/lock.hpp"
#include "barkonce/store/state.hpp"

namespace barkonce::cli {

constexpr int exit_failed = 1;
constexpr int exit_usage = 2;
constexpr int exit_configuration = 78;

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// One use of a command. Anything that a command throws is printed and becomes its exit status.
struct Invocation {
  std::map<std::string, std::vector<std::string>, std::less<>> given;  // By the parameter's last name.
  std::vector<std::string> rest;                                       // What follows `--`.

  bool has(std::string_view name) const { return given.contains(name); }
  std::vector<std::string> values(std::string_view name) const;
  std::string value(std::string_view name) const;  // Empty if it was not given.
  std::optional<std::int64_t> number(std::string_view name, std::int64_t least) const;
  std::optional<Duration> duration(std::string_view name) const;
  std::optional<Time> time(std::string_view name) const;  // An age such as 24h, a date or a time.
  std::string alert_name() const;                         // NAME. Throws unless it is a valid alert key.

  // These throw config::Invalid if the file does not exist.
  std::string configuration() const;
  Settings settings() const;  // Prints the file's errors, and throws only if no section is usable.
  Settings valid_settings(config::Secrets secrets) const;  // Throws on any error.
};

struct Parameter {
  enum Count { optional, required, any };
  const char* names;  // "-m,--message", or "GLOB" for a positional argument.
  const char* value;  // "TEXT", or choices as "text|json". Null for a flag; a positional may omit it.
  const char* help;
  Count count = optional;
};

// `--help`, the man page and the shell completions are all made from these. Each command also takes -c.
struct Subcommand {
  const char* name;
  const char* summary;
  int (*run)(const Invocation&);
  std::vector<Parameter> parameters;
  const char* details = "";
  bool takes_command = false;  // The arguments after `--` are passed on unparsed.
};

constexpr Parameter config_option{"-c,--config", "FILE", "The configuration"};
constexpr Parameter json_flag{"--json", nullptr, "Print one JSON object per line"};

std::vector<Subcommand> subcommands();

Subcommand run_command();
Subcommand once_command();
Subcommand init_command();
Subcommand validate_command();
Subcommand doctor_command();
Subcommand test_command();
Subcommand status_command();
Subcommand history_command();
Subcommand stats_command();
Subcommand why_command();
Subcommand ack_command();
Subcommand resolve_command();
Subcommand silence_command();
Subcommand unsilence_command();
Subcommand generate_command();
Subcommand outbox_command();
Subcommand dead_command();
Subcommand report_command();
Subcommand replay_command();
Subcommand wrap_command();

Settings require_valid(Settings settings);  // Throws config::Invalid if they have any problem.

// For `report` and `wrap`, which continue even if the file has errors.
Settings settings_to_report(const Invocation& invocation);

// Has the database's owner execute a command. Prints its warning, and throws if it was refused.
control::Response execute(const Settings& settings, const control::Remote& command);

// Opens the database for reading, after asking a running daemon to store its pending changes.
Database open_current(const Settings& settings);

}  // namespace barkonce::cli
