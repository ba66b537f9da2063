#include <fmt/format.h>
#include <unistd.h>

#include <map>

#include "barkonce/config/document.hpp"
#include "barkonce/model/json.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/url.hpp"
#include "barkonce/system/io_services.hpp"
#include "commands.hpp"
#include "doctor.hpp"
#include "init.hpp"

namespace barkonce::cli {
namespace {

Json call_bot(Url bot, const char* method) {
  bot.path += method;
  IoServices io;
  Reply reply;
  io.fetch({.url = bot.text(), .method = "GET", .timeout = 15s, .reply_limit = 8 << 20}, [&](Reply received) {
    reply = std::move(received);
    io.loop().stop();
  });
  io.loop().run();
  if (!reply.error.empty()) throw std::runtime_error("cannot reach Telegram: " + reply.error);
  const Json body = parse_json(reply.body);
  if (member(body, "ok") == true) return member(body, "result");
  const char* advice = reply.status == 401 || reply.status == 404 ? "check the token with @BotFather"
                       : reply.status == 409
                           ? "another program receives this bot's messages, so pass --chat-id"
                           : "try again, or pass --chat-id";
  throw std::runtime_error(fmt::format("Telegram answered {} \"{}\": {}", reply.status,
                                       sanitized(text_of(member(body, "description"))), advice));
}

// Maps chat ids to names. No `offset` is sent, so the updates remain for other readers.
std::map<std::string, std::string> recent_chats(const Url& bot) {
  std::map<std::string, std::string> chats;
  for (const Json& update : call_bot(bot, "getUpdates")) {
    for (const char* kind : {"message", "edited_message", "channel_post", "my_chat_member"}) {
      const Json& content = member(update, kind);
      const Json& chat = member(content, "chat");
      if (!member(chat, "id").is_number_integer()) continue;
      const auto id = text_of(chat["id"]);
      std::string name = text_of(member(chat, "type"));
      for (const char* field : {"first_name", "username", "title"}) {
        if (member(chat, field).is_string()) name = text_of(chat[field]);
      }
      chats[id] = sanitized(name, 80);
      const Json& status = member(member(content, "new_chat_member"), "status");
      if (status == "left" || status == "kicked" || content.contains("migrate_to_chat_id")) chats.erase(id);
    }
  }
  return chats;
}

}  // namespace

std::string find_telegram_chat(const std::string& api_url, const std::string& token) {
  auto bot = parse_url(api_url);
  if (!bot || !bot->scheme.starts_with("http"))
    throw UsageError("--api-url must begin with https:// or http://");
  if (!bot->path.ends_with('/')) bot->path += '/';
  bot->path += "bot" + token + "/";
  const auto name = "@" + sanitized(text_of(member(call_bot(*bot, "getMe"), "username")), 80);

  // Updates are fetched once per prompt, since polling would break another program that shares the bot.
  while (true) {
    const auto chats = recent_chats(*bot);
    for (const auto& [id, title] : chats)
      fmt::print(stderr, "Chat {} ({}) has written to {}.\n", id, title, name);
    // Anyone can write to a bot, so the user must choose among several chats.
    if (chats.size() == 1) return chats.begin()->first;
    if (isatty(STDIN_FILENO) == 0 || std::feof(stdin) != 0) {
      throw std::runtime_error(chats.empty()
                                   ? "send /start to " + name + " and run this again, or pass --chat-id"
                                   : "choose one of these chats with --chat-id");
    }
    auto typed = ask(chats.empty() ? "Send /start to " + name + " and press Enter, or type the chat's id: "
                                   : "Type the id of the chat that should get alerts: ");
    if (!typed.empty()) return typed;
  }
}

void verify_telegram_chat(const std::string& api_url, const std::string& token, const std::string& chat) {
  const config::Document settings(fmt::format("kind = 'telegram'\napi_url = {}\ntoken = {}\nchat_id = {}\n",
                                              toml_string(api_url), toml_string(token), toml_string(chat)),
                                  "the Telegram channel", config::Secrets::required);
  const auto channel = make_channel(settings.root());
  if (const auto problems = settings.finish(); !problems.empty()) throw config::Invalid(problems);

  IoServices io;
  Outcome outcome;
  perform_dry_run(io, *channel->dry_run(), [&](const Outcome& last) {
    outcome = last;
    io.loop().stop();
  });
  io.loop().run();
  if (outcome.result == Result::delivered) return;
  if (outcome.result == Result::transient) {
    return fmt::print(stderr, "Could not try the chat ({}); `barkonce doctor` will.\n", outcome.error);
  }
  throw std::runtime_error(fmt::format(
      "the bot cannot write to the chat {}: \"{}\": {}", sanitized(chat, 80), outcome.error,
      outcome.result == Result::account
          ? "check the token with @BotFather"
          : "check the id and its minus sign, and press Start in that chat or add the bot and let it write"));
}

}  // namespace barkonce::cli
