#include "init.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "barkonce/model/json.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/runtime/places.hpp"
#include "barkonce/system/descriptor.hpp"
#include "barkonce/system/read_file.hpp"
#include "commands.hpp"
#include "output.hpp"

namespace barkonce::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* default_api = "https://api.telegram.org";

constexpr const char* heading =
    R"(# Written by `barkonce init`. After a change, `barkonce doctor` checks it and a reload applies it.
# `man barkonce` says where the manual and more examples are.

)";

constexpr const char* no_channel =
    R"(# With no channel, alerts only go to standard output. For Telegram, get a token from @BotFather, then move
# this file away and run `barkonce init` again, or fill this in:
# [channel.phone]
# kind = "telegram"
# token_file = "telegram.token"
# chat_id = 123456789
)";

// The default is the user's own configuration, except for root when XDG_CONFIG_HOME is not set.
fs::path target(const Invocation& invocation) {
  const std::string named =
      invocation.has("--config") ? invocation.value("--config") : environment("BARKONCE_CONFIG");
  const bool own = geteuid() != 0 || !environment("XDG_CONFIG_HOME").empty();
  return fs::absolute(named.empty() && own ? user_configuration().string() : find_configuration(named));
}

void refuse_to_overwrite(const fs::path& path) {
  if (std::error_code unknown; fs::exists(fs::symlink_status(path, unknown)))
    throw std::runtime_error(path.string() +
                             " exists, and init never overwrites: move it away, or use -c FILE");
}

void write_new(const fs::path& path, std::string_view text, mode_t mode) {
  std::error_code reported_by_open;
  fs::create_directories(path.parent_path(), reported_by_open);
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot create " + path.string());
  if (::write(file.get(), text.data(), text.size()) == std::ssize(text) && fsync(file.get()) == 0) return;
  ::unlink(path.c_str());
  throw std::runtime_error("cannot write " + path.string() + "; is the disk full?");
}

std::string read_token() {
  std::string token(trim(environment("TELEGRAM_BOT_TOKEN")));
  if (token.empty()) token = ask("Your Telegram bot's token, from @BotFather (Enter for none): ", true);
  if (token.empty()) return token;
  remember_secret(token);
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == ':' || c == '_' || c == '-'; };
  if (!std::ranges::all_of(token, fits))
    throw std::runtime_error("the token must be like 123456:ABC-DEF, and nothing else");
  return token;
}

std::string telegram_channel(const Invocation& invocation, const std::string& token,
                             const fs::path& token_file) {
  const auto setting = [&](const char* option, const char* variable) {
    return std::string(trim(invocation.has(option) ? invocation.value(option) : environment(variable)));
  };
  const std::string api = setting("--api-url", "TELEGRAM_API_URL");
  std::string chat = setting("--chat-id", "TELEGRAM_CHAT_ID");
  if (chat.empty()) chat = find_telegram_chat(api.empty() ? default_api : api, token);
  verify_telegram_chat(api.empty() ? default_api : api, token, chat);
  return fmt::format(R"([channel.phone]
kind = "telegram"
token_file = {}  # A file, so that the service, cron and your shell all have it.
chat_id = {}
{})",
                     toml_string(token_file.filename().string()),
                     parse_json(chat).is_number_integer() ? chat : toml_string(chat),
                     api.empty() ? "" : "api_url = " + toml_string(api) + "\n");
}

void print_next_steps(const fs::path& file, const Discovery& discovery) {
  const bool system = file == system_configuration;
  const std::string option = file == find_configuration("") ? "" : " -c " + shell_word(file.string());
  const auto step = [&](const std::string& command, const char* why) {
    const char* sudo = system && !environment("SUDO_USER").empty() ? "sudo " : "";
    print_line(fmt::format("  {:<44}  # {}", sudo + command, why));
  };
  print_line("\nNext:");
  if (system && discovery.docker)
    step("usermod -aG docker barkonce", "let it use Docker, which amounts to root");
  step("barkonce test" + option, "send a test message");
  if (system) {
    step("systemctl enable --now barkonce", "start watching");
  } else if (file == user_configuration()) {
    step("systemctl --user enable --now barkonce", "start watching");
    step("loginctl enable-linger", "and go on after you log out");
  } else {
    step("barkonce run" + option, "start watching");
  }
  step("barkonce doctor" + option, "find what would leave it blind or mute");
}

int init(const Invocation& invocation) {
  const fs::path file = target(invocation);
  refuse_to_overwrite(file);
  const std::string token = read_token();
  const fs::path token_file = file.parent_path() / "telegram.token";
  const bool new_token = !token.empty() && trim(read_file(token_file).value_or("")) != token;
  if (new_token) refuse_to_overwrite(token_file);

  const Discovery discovery = discover_services();
  const auto text = heading + (token.empty() ? no_channel : telegram_channel(invocation, token, token_file)) +
                    discovery.checks;
  // The text is validated before any file is written, so that a second attempt finds no file in its way.
  const auto problems = read_settings(config::Document(text, file, config::Secrets::ignored), file).problems;
  if (!problems.empty()) throw config::Invalid(problems);
  if (new_token) write_new(token_file, token + "\n", 0600);
  write_new(file, text, 0644);

  print_line(discovery.found.empty() ? "Found no supervisor's log: add yours to the file."
                                     : fmt::format("Found {}.", fmt::join(discovery.found, ", ")));
  print_line(fmt::format("Wrote {}{}.", file.string(),
                         new_token ? ", and the token to " + token_file.string() : ""));
  if (token.empty()) print_line("It has no channel yet, so alerts only go to standard output.");
  print_next_steps(file, discovery);
  return 0;
}

}  // namespace

// JSON's escapes are TOML's too.
std::string toml_string(std::string_view text) { return dump(text); }

std::string ask(std::string_view question, bool secret) {
  static termios original;
  if (tcgetattr(STDIN_FILENO, &original) != 0) return "";
  termios during = original;
  if (secret) during.c_lflag = (during.c_lflag & ~ECHO) | ECHONL;
  const auto before = std::signal(SIGINT, [](int signal) {
    tcsetattr(STDIN_FILENO, TCSANOW, &original);
    _exit(128 + signal);
  });
  tcsetattr(STDIN_FILENO, TCSANOW, &during);
  fmt::print(stderr, "{}", question);
  std::string line;
  std::getline(std::cin, line);
  tcsetattr(STDIN_FILENO, TCSANOW, &original);
  std::signal(SIGINT, before);
  return std::string(trim(line));
}

Subcommand init_command() {
  return {
      "init",
      "Write a configuration for this machine",
      init,
      {{"--chat-id", "ID", "The Telegram chat; else $TELEGRAM_CHAT_ID, else the one that wrote to the bot"},
       {"--api-url", "URL", "Telegram's Bot API, if not the usual one; else $TELEGRAM_API_URL"}},
      "The bot's token comes from $TELEGRAM_BOT_TOKEN or a prompt, and is kept in a private file.\n"
      "Root's configuration goes to /etc/barkonce, a user's to ~/.config/barkonce. Nothing is overwritten."};
}

}  // namespace barkonce::cli
