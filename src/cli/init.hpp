#pragma once

#include <string>
#include <vector>

namespace barkonce::cli {

// What there is to watch on this machine.
struct Discovery {
  std::vector<std::string> found;  // Such as "PM2".
  std::string checks;              // Commented TOML.
  bool docker = false;
};
Discovery discover_services();

std::string toml_string(std::string_view text);

// Reads a line from the terminal. It is empty if standard input is not a terminal.
std::string ask(std::string_view question, bool secret = false);

// Returns the chat that has written to this bot. With none or several it prompts, or throws if it cannot.
std::string find_telegram_chat(const std::string& api_url, const std::string& token);

// Throws if Telegram says that the bot cannot write there. It only warns if Telegram does not answer.
void verify_telegram_chat(const std::string& api_url, const std::string& token, const std::string& chat);

}  // namespace barkonce::cli
