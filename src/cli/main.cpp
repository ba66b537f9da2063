#include "barkonce/cli/main.hpp"

#include <fmt/format.h>
#include <openssl/crypto.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "commands.hpp"
#include "logging.hpp"

namespace barkonce::cli {
namespace {

constexpr const char* footer = R"(
The configuration is -c FILE, else $BARKONCE_CONFIG, else ~/.config/barkonce/barkonce.toml,
else /etc/barkonce/barkonce.toml. `barkonce COMMAND --help` has a command's options.
Exit status: 0 success, 1 the work failed, 2 wrong usage, 78 bad configuration.)";

void declare(CLI::App& app, const Parameter& parameter, Invocation& invocation) {
  const auto keep = [&invocation,
                     name = std::string(split(parameter.names, ',').back())](const CLI::results_t& values) {
    invocation.given[name] = values;
    return true;
  };
  CLI::Option* option = app.add_option(parameter.names, keep, parameter.help);
  if (parameter.value != nullptr) option->type_name(parameter.value);
  if (parameter.value == nullptr && parameter.names[0] == '-') option->type_size(0)->expected(0);
  option->required(parameter.count == Parameter::required);
  option->multi_option_policy(parameter.count == Parameter::any ? CLI::MultiOptionPolicy::TakeAll
                                                                : CLI::MultiOptionPolicy::TakeLast);
  if (parameter.count == Parameter::any && parameter.names[0] != '-')
    option->expected(1, -1)->allow_extra_args();
}

int parse_and_run(std::vector<std::string> arguments) {
  const std::vector<Subcommand> all = subcommands();
  Invocation invocation;
  CLI::App app("barkonce: a watchdog that tells you once, and says why.", "barkonce");
  app.set_version_flag("-V,--version", "barkonce " BARKONCE_VERSION);
  app.require_subcommand(0, 1)->get_formatter()->label("SUBCOMMAND", "COMMAND");
  declare(app, config_option, invocation);
  std::vector<std::string> names;
  for (const Subcommand& subcommand : all) {
    CLI::App& command = *app.add_subcommand(subcommand.name, subcommand.summary)
                             ->footer(subcommand.details)
                             ->group("Commands");
    declare(command, config_option, invocation);
    for (const Parameter& parameter : subcommand.parameters) declare(command, parameter, invocation);
    names.emplace_back(subcommand.name);
  }
  app.footer(footer + 1);

  const auto word = std::ranges::find_first_of(arguments, names);
  const Subcommand* subcommand =
      word == arguments.end() ? nullptr : &all[std::ranges::find(names, *word) - names.begin()];
  if (subcommand == nullptr && !arguments.empty() && !arguments.front().starts_with('-')) {
    throw UsageError(fmt::format(R"(there is no command "{}"; did you mean "{}"?)", arguments.front(),
                                 *nearest(arguments.front(), names)));
  }
  if (const auto mark = std::ranges::find(arguments, "--");
      subcommand != nullptr && subcommand->takes_command && mark != arguments.end()) {
    invocation.rest.assign(mark + 1, arguments.end());
    arguments.erase(mark, arguments.end());
  }

  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) throw UsageError(error.what());
    return app.exit(error);
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return exit_usage;
  }
  return std::ranges::find(all, app.get_subcommands().front()->get_name(), &Subcommand::name)
      ->run(invocation);
}

int print_error(std::string_view prefix, std::string_view text, int status) {
  for (const auto line : split(text, '\n'))
    std::fputs(fmt::format("{}{}\n", prefix, mask_secrets(printable(line))).c_str(), stderr);
  return status;
}

}  // namespace

int main(std::vector<std::string> arguments) {
  // A file size limit should only fail the write. Unlike SIG_IGN, a handler is not inherited by children.
  std::signal(SIGXFSZ, [](int) {});
  // Worker threads are not joined, since one may hang. OpenSSL must not be torn down under them.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  remember_secrets_of_environment();
  start_logging(false, "warning");
  try {
    const int status = parse_and_run(std::move(arguments));
    if (std::fflush(stdout) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot write the output");
    return status;
  } catch (const UsageError& usage) {
    return print_error("barkonce: ", fmt::format("{}\nsee `barkonce --help`", usage.what()), exit_usage);
  } catch (const config::Invalid& invalid) {
    return print_error("", invalid.what(), exit_configuration);
  } catch (const std::exception& failure) {
    return print_error("barkonce: ", failure.what(), exit_failed);
  }
}

}  // namespace barkonce::cli
