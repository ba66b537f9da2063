// No one method tells whether a bot can write in a chat: getChat succeeds even in a group that it has left.
#include "telegram_bot.hpp"

namespace barkonce {
namespace {

// Why the bot may not write, by what getChat and getChatMember gave; empty if it may.
std::string missing_right(const Json& chat, const Json& membership) {
  const std::string status = text_of(member(membership, "status"));
  if (status == "left" || status == "kicked" || member(membership, "is_member") == false)
    return "the bot is not a member of the chat";
  if (member(chat, "type") == "channel") {
    const bool posts = status == "creator" || member(membership, "can_post_messages") == true;
    return posts ? "" : "the bot has no right to post in the channel";
  }
  if (status == "administrator" || status == "creator") return "";
  const bool muted = member(membership, "can_send_messages") == false ||
                     member(member(chat, "permissions"), "can_send_messages") == false;
  return muted ? "the bot has no right to send messages in the group" : "";
}

struct ChatTrial {
  const TelegramBot& bot;
  std::string id;
  bool moved = false;
  Json chat;  // What getChat gave.

  using Step = DryRun (ChatTrial::*)(const Json& result) const;

  DryRun start() const { return ask("getChat", Json::object(), &ChatTrial::found); }

  // To show "typing" takes write access, and is the only way to learn that a person has blocked the bot.
  DryRun found(const Json& result) const {
    const ChatTrial known{bot, id, moved, result};
    if (member(result, "type") == "channel") return known.admitted({});
    return known.ask("sendChatAction", {{"action", "typing"}}, &ChatTrial::admitted);
  }

  DryRun admitted(const Json&) const {
    if (member(chat, "type") == "private") return {};
    const Json own_id = telegram_id(bot.token().substr(0, bot.token().find(':')));
    return ask("getChatMember", {{"user_id", own_id}}, &ChatTrial::judge);
  }

  DryRun judge(const Json& membership) const {
    const std::string missing = membership.is_null() ? "" : missing_right(chat, membership);
    return missing.empty() ? DryRun{} : DryRun{{.result = Result::request, .error = missing}};
  }

  DryRun ask(std::string_view method, Json parameters, Step step) const {
    parameters["chat_id"] = telegram_id(id);
    return {.request = bot.call(method, parameters),
            .next = [*this, step](const Reply& reply) { return read(reply, step); }};
  }

  DryRun read(const Reply& reply, Step step) const {
    const Json body = parse_json(reply.body);
    const Outcome outcome = TelegramBot::outcome_of(reply, body);
    // Once the token has worked, a 404 is a relay that passes on only some methods.
    if (outcome.result == Result::delivered || (outcome.status == 404 && !chat.is_null()))
      return (this->*step)(member(body, "result"));
    const auto new_id = text_of(member(member(body, "parameters"), "migrate_to_chat_id"));
    return new_id.empty() || moved ? DryRun{outcome} : ChatTrial{bot, new_id, true}.start();
  }
};

}  // namespace

DryRun telegram_trial(const TelegramBot& bot) { return ChatTrial{bot, bot.chat("")}.start(); }

}  // namespace barkonce
