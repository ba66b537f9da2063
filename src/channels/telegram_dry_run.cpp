// No single method shows whether a bot can write in a chat: getChat succeeds even after it has left.
#include "telegram_bot.hpp"

namespace barkonce::channels {
namespace {

// Returns why the bot may not write, from the results of getChat and getChatMember. Empty if it may.
std::string missing_permission(const Json& chat, const Json& membership) {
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

struct ChatAccessCheck {
  const TelegramBot& bot;
  std::string id;
  bool moved = false;
  Json chat;  // The result of getChat.

  using Step = DryRun (ChatAccessCheck::*)(const Json& result) const;

  DryRun start() const { return call("getChat", Json::object(), &ChatAccessCheck::check_typing); }

  // Showing "typing" needs write access, and is the only way to learn that a person has blocked the bot.
  DryRun check_typing(const Json& result) const {
    const ChatAccessCheck known{bot, id, moved, result};
    if (member(result, "type") == "channel") return known.check_membership({});
    return known.call("sendChatAction", {{"action", "typing"}}, &ChatAccessCheck::check_membership);
  }

  DryRun check_membership(const Json&) const {
    if (member(chat, "type") == "private") return {};
    const Json own_id = telegram_id(bot.token().substr(0, bot.token().find(':')));
    return call("getChatMember", {{"user_id", own_id}}, &ChatAccessCheck::check_rights);
  }

  DryRun check_rights(const Json& membership) const {
    const std::string missing = membership.is_null() ? "" : missing_permission(chat, membership);
    return missing.empty() ? DryRun{} : DryRun{{.result = Result::request, .error = missing}};
  }

  DryRun call(std::string_view method, Json parameters, Step step) const {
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
    return new_id.empty() || moved ? DryRun{outcome} : ChatAccessCheck{bot, new_id, true}.start();
  }
};

}  // namespace

DryRun telegram_dry_run(const TelegramBot& bot) { return ChatAccessCheck{bot, bot.chat("")}.start(); }

}  // namespace barkonce::channels
