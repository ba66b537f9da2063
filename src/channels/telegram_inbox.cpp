#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "telegram_bot.hpp"

namespace barkonce::channels {
namespace {

constexpr auto long_poll = 50s;

std::string name_of_user(const Json& user) {
  const auto username = text_of(member(user, "username"));
  const auto name = username.empty() ? text_of(member(user, "first_name")) : "@" + username;
  return sanitized(trim(fmt::format("{} (Telegram user {})", name, text_of(member(user, "id")))), 200);
}

std::optional<std::int64_t> firing_id_after(std::string_view button, std::string_view data) {
  const Json number = data.starts_with(button) ? parse_json(data.substr(button.size())) : Json();
  return number.is_number_integer() ? std::optional(number.get<std::int64_t>()) : std::nullopt;
}

// A command's `reply_to` holds, as JSON, the parameters that address the reply.
class TelegramInbox final : public Inbox {
 public:
  TelegramInbox(TelegramBot bot, std::vector<std::int64_t> allowed)
      : bot_(std::move(bot)), allowed_(std::move(allowed)) {}

  Request poll(const std::string& position) const override {
    Json parameters{{"timeout", long_poll.count()},
                    {"allowed_updates", Json::array({"message", "callback_query"})}};
    // Each bot numbers its own updates.
    if (position.starts_with(bot_id())) parameters["offset"] = parse_json(position.substr(bot_id().size()));
    Request request = bot_.call("getUpdates", parameters);
    request.timeout = long_poll + 20s;
    request.reply_limit = 16 << 20;
    return request;
  }

  Updates read(const Reply& reply, const std::string& position,
               const std::string& checkpoint) const override {
    const Json body = parse_json(reply.body);
    Updates updates{.position = position, .outcome = TelegramBot::outcome_of(reply, body)};
    updates.conflict = updates.outcome.status == 409;
    if (updates.conflict) {
      updates.outcome.error +=
          ". Something else reads this bot's updates, so buttons need a bot of their own";
    }
    const Json& results = member(body, "result");
    if (!results.is_array()) return updates;
    // An empty result confirms the offset. Keeping it would hide updates once Telegram restarts its numbers.
    if (results.empty()) updates.position.clear();
    const auto chat = bot_.chat(checkpoint);
    for (const Json& update : results) {
      if (const Json& id = member(update, "update_id"); id.is_number_integer()) {
        updates.position = bot_id() + std::to_string(id.get<std::uint64_t>() + 1);
      }
      const Json& press = member(update, "callback_query");
      const auto command =
          press.is_object() ? read_button_press(press, chat) : read_message(member(update, "message"), chat);
      if (command) updates.commands.push_back(*command);
    }
    return updates;
  }

  Request answer(const ChatCommand& command, const std::string& text) const override {
    Json parameters = parse_json(command.reply_to);
    if (parameters.contains("callback_query_id")) {
      parameters["text"] = cut_utf16(valid_utf8(text), 200);
      return bot_.call("answerCallbackQuery", parameters);
    }
    parameters["text"] = "<pre>" + html_escaped(cut_utf16(valid_utf8(text), 4096)) + "</pre>";
    parameters["parse_mode"] = "HTML";
    parameters["disable_notification"] = true;
    return bot_.call("sendMessage", parameters);
  }

 private:
  std::string bot_id() const {
    const auto colon = bot_.token().find(':');
    return (colon == std::string::npos ? "" : bot_.token().substr(0, colon)) + "/";
  }

  static bool is_in(const Json& message, const std::string& chat) {
    const Json& source = member(message, "chat");
    return text_of(member(source, "id")) == chat ||
           lower("@" + text_of(member(source, "username"))) == lower(chat);
  }

  bool allows(const Json& user) const {
    const auto is_user = [&](std::int64_t id) { return member(user, "id") == id; };
    return allowed_.empty() || std::ranges::any_of(allowed_, is_user);
  }

  std::optional<ChatCommand> read_button_press(const Json& press, const std::string& chat) const {
    ChatCommand command{.kind = ChatCommand::Kind::refused,
                        .who = name_of_user(member(press, "from")),
                        .reply_to = dump({{"callback_query_id", text_of(member(press, "id"))}})};
    if (!is_in(member(press, "message"), chat) || !allows(member(press, "from"))) return command;
    const auto data = text_of(member(press, "data"));
    for (const auto& [button, kind] : {std::pair(ack_button, ChatCommand::Kind::ack),
                                       std::pair(silence_button, ChatCommand::Kind::silence)}) {
      if (const auto firing_id = firing_id_after(button, data)) {
        command.kind = kind;
        command.firing_id = *firing_id;
      }
    }
    return command;
  }

  // Other users get no reply, so that they cannot use up the bot's rate limit.
  std::optional<ChatCommand> read_message(const Json& message, const std::string& chat) const {
    const auto text = lower(text_of(member(message, "text")));
    if (text.substr(0, text.find_first_of("@ \n")) != "/status" || !is_in(message, chat)) return std::nullopt;
    if (!allows(member(message, "from"))) return std::nullopt;
    Json destination{{"chat_id", telegram_id(chat)}};
    if (member(message, "is_topic_message") == true)
      destination["message_thread_id"] = member(message, "message_thread_id");
    return ChatCommand{.kind = ChatCommand::Kind::status,
                       .who = name_of_user(member(message, "from")),
                       .reply_to = dump(destination)};
  }

  TelegramBot bot_;
  std::vector<std::int64_t> allowed_;
};

}  // namespace

std::unique_ptr<Inbox> read_telegram_inbox(const config::Section& section, const TelegramBot& bot) {
  auto allowed = section.integers("allowed_users");
  if (allowed.empty() && section.type("allowed_users") == config::Section::Type::list) {
    section.error("allowed_users", "must hold at least one user id; leave it out to obey the whole chat");
  }
  if (!section.flag("buttons").value_or(false)) return nullptr;
  return std::make_unique<TelegramInbox>(bot, std::move(allowed));
}

}  // namespace barkonce::channels
