#include "telegram_bot.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce::channels {

TelegramBot::TelegramBot(const config::Section& section)
    : request_(config::read_transport(section)),
      api_(config::read_url(section, "api_url", "https://api.telegram.org")) {
  while (api_.path.ends_with('/')) api_.path.pop_back();
  section.require("token");
  if (const auto token = section.secret("token")) {
    token_ = trim(*token);
    remember_secret(token_.substr(token_.find(':') + 1));  // An error page may echo the colon as %3A.
    if ((token_.empty() || token_.find_first_of(" \t\r\n/?#\"'") != std::string::npos) &&
        section.complete()) {
      section.error("token", "must be the token from @BotFather, like 123456:ABC-DEF, and nothing else");
    }
  }
  section.require("chat_id");
  if (const auto chat = section.expanded("chat_id")) {
    chat_ = trim(*chat);
    if (chat_.empty() && section.complete()) section.error("chat_id", "must not be empty");
  }
}

Request TelegramBot::call(std::string_view method, const Json& parameters) const {
  Url url = api_;
  url.path += fmt::format("/bot{}/{}", token_, method);
  return json_request(request_, url, parameters);
}

Outcome TelegramBot::outcome_of(const Reply& reply, const Json& body) {
  if (member(body, "ok") == true) return {.status = reply.status};
  if (member(body, "ok") != false) return unconfirmed(reply);
  const auto claimed = number_of(member(body, "error_code")).value_or(reply.status);
  const int code = claimed >= 400 && claimed < 600 ? static_cast<int>(claimed) : 400;
  const auto message = text_of(member(body, "description"));
  // The token is part of the path, so a bad one can also be "not found".
  const bool bad_token = code == 404 || code == 421 || message == "Logged out";
  Outcome outcome = rejection(reply, bad_token ? Result::account : classify_status(code), message);
  outcome.status = code;
  outcome.maybe_sent = code == 500 || code == 502 || code == 504;
  auto seconds = number_of(member(member(body, "parameters"), "retry_after"));
  // Throttling can also come as a 400, with the delay only in the description.
  static const RE2 wait(R"((?:retry after |_WAIT_)(\d+))");
  if (double parsed = 0; !seconds && RE2::PartialMatch(message, wait, &parsed)) seconds = parsed;
  outcome.retry_after = std::max(outcome.retry_after, retry_delay(seconds));
  return outcome;
}

std::string TelegramBot::chat(const std::string& checkpoint) const {
  const auto prefix = migration_checkpoint("");
  return checkpoint.starts_with(prefix) ? checkpoint.substr(prefix.size()) : chat_;
}

std::string TelegramBot::migration_checkpoint(const std::string& new_chat) const {
  return chat_ + ">" + new_chat;
}

Json telegram_id(const std::string& id) {
  Json number = parse_json(id);
  return number.is_number_integer() ? number : Json(id);
}

}  // namespace barkonce::channels
