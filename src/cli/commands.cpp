#include "commands.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <cstring>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "output.hpp"

namespace barkonce::cli {
namespace {

void warn_of_problems(const Settings& settings) {
  for (const auto& problem : settings.problems) print_warning(mask_secrets(problem));
}

}  // namespace

std::vector<Subcommand> subcommands() {
  return {
      run_command(),  once_command(),    init_command(),    validate_command(),  doctor_command(),
      test_command(), status_command(),  history_command(), stats_command(),     why_command(),
      ack_command(),  resolve_command(), silence_command(), unsilence_command(), outbox_command(),
      dead_command(), report_command(),  replay_command(),  wrap_command(),      generate_command(),
  };
}

std::vector<std::string> Invocation::values(std::string_view name) const {
  const auto found = given.find(name);
  return found == given.end() ? std::vector<std::string>{} : found->second;
}

std::string Invocation::value(std::string_view name) const {
  const auto all = values(name);
  return all.empty() ? "" : all.back();
}

std::optional<std::int64_t> Invocation::number(std::string_view name, std::int64_t least) const {
  if (!has(name)) return std::nullopt;
  const std::string text = value(name);
  std::int64_t number = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
  if (read.ec == std::errc{} && *read.ptr == '\0' && number >= least) return number;
  throw UsageError(fmt::format("{}: \"{}\" is not a whole number from {} up", name, text, least));
}

std::optional<Duration> Invocation::duration(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  if (const auto duration = parse_duration(value(name)); duration > 0ms) return duration;
  throw UsageError(fmt::format("{}: \"{}\" is not a duration such as 30s, 1h30m or 7d", name, value(name)));
}

std::optional<Time> Invocation::time(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  const std::string text = lower(trim(value(name)));
  const Time now = wall_time();
  const auto date_of = [](Time time) { return local_time(time).substr(0, 10); };
  const Time midnight = *parse_time(date_of(now));
  if (text == "now") return now;
  if (text == "today") return midnight;
  if (text == "yesterday") return parse_time(date_of(midnight - 1h));
  if (const auto age = parse_duration(text)) return now - *age;
  if (const auto time = parse_time(text)) return time;
  if (const auto time_today = parse_time(date_of(now) + " " + text)) return time_today;
  throw UsageError(
      fmt::format("{}: \"{}\" is not an age such as 24h, a date such as 2027-01-02, or a time such as 03:00 "
                  "or 2027-01-02T03:00:00Z",
                  name, value(name)));
}

std::string Invocation::alert_name() const {
  std::string name = value("NAME");
  if (!is_report_name(name)) {
    throw UsageError(fmt::format(
        R"(NAME must be up to {} bytes of printable text, such as "backup" or "backup/home", and not "barkonce")",
        longest_report_name));
  }
  return name;
}

std::string Invocation::configuration() const {
  std::string file = find_configuration(value("--config"));
  if (access(file.c_str(), F_OK) != 0 && errno == ENOENT)
    throw config::Invalid(
        fmt::format("{}: cannot read it: {}; `barkonce init` writes one", file, std::strerror(ENOENT)));
  return file;
}

Settings Invocation::settings() const {
  Settings settings = load_settings(configuration(), config::Secrets::optional);
  if (settings.empty && !settings.problems.empty()) throw config::Invalid(settings.problems);
  warn_of_problems(settings);
  return settings;
}

Settings Invocation::valid_settings(config::Secrets secrets) const {
  return require_valid(load_settings(configuration(), secrets));
}

Settings require_valid(Settings settings) {
  if (!settings.problems.empty()) throw config::Invalid(settings.problems);
  return settings;
}

Settings settings_to_report(const Invocation& invocation) {
  const std::string file = find_configuration(invocation.value("--config"));
  Settings settings = load_settings_to_watch(file, config::Secrets::optional);
  // The file may be gone while its daemon still runs.
  if (access(settings.database.c_str(), F_OK) != 0 && errno == ENOENT && !takes_local_reports(settings))
    invocation.configuration();
  if (!is_another_users(settings.database)) warn_of_problems(settings);
  return settings;
}

control::Response execute(const Settings& settings, const control::Remote& command) {
  control::Response response = submit(settings, command);
  if (!response.error.empty()) throw std::runtime_error(response.error);
  if (!response.warning.empty()) print_warning(response.warning);
  return response;
}

Database open_current(const Settings& settings) {
  ask_owner(settings.database, control::Flush{}, 1s);
  return {settings.database, Database::Access::read};
}

}  // namespace barkonce::cli
