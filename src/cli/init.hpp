#pragma once

#include <string>
#include <vector>

namespace barkonce::cli {

// What there is to watch on this machine.
struct Survey {
  std::vector<std::string> found;  // Such as "PM2".
  std::string checks;              // Commented TOML.
  bool docker = false;
};
Survey survey_machine();

std::string toml_string(std::string_view text);

// A line from the terminal. Empty if there is none.
std::string ask(std::string_view question, bool secret = false);

// The chat that has written to this bot. Throws if there is not just one, and nobody to ask.
std::string find_telegram_chat(const std::string& api_url, const std::string& token);

// Throws if Telegram says that the bot cannot write there. If Telegram does not answer, it only says so.
void verify_telegram_chat(const std::string& api_url, const std::string& token, const std::string& chat);

}  // namespace barkonce::cli
