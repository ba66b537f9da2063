#include <fmt/format.h>

#include "barkonce/model/text.hpp"
#include "chat.hpp"
#include "kinds.hpp"
#include "telegram_bot.hpp"

namespace barkonce::channels {
namespace {

constexpr std::size_t text_limit = 4096;
constexpr const char* without_markup = "plain";
constexpr std::int64_t general_topic = 1;  // Telegram rejects a message that names this topic.

std::string as_html(const Line& line) {
  const auto text = html_escaped(line.text);
  // Outside code, an @name in a log line would notify that person.
  if (line.style == Line::Style::code || text.find('@') != std::string::npos)
    return "<code>" + text + "</code>";
  return line.style == Line::Style::title ? "<b>" + text + "</b>" : text;
}

Json keyboard(const Event& event) {
  const auto button = [&](const char* label, std::string_view action) {
    return Json{{"text", label}, {"callback_data", fmt::format("{}{}", action, event.firing_id)}};
  };
  return {{"inline_keyboard",
           Json::array({Json::array({button("Ack", ack_button), button("Silence", silence_button)})})}};
}

class Telegram final : public Channel {
 public:
  explicit Telegram(const config::Section& section)
      : bot_(section),
        text_(section),
        topic_(section.integer("topic", 1).value_or(general_topic)),
        inbox_(read_telegram_inbox(section, bot_)) {}

  ChannelTraits traits() const override { return {.folds = true, .edits = true}; }
  std::string credential() const override { return bot_.token(); }
  const Inbox* inbox() const override { return inbox_.get(); }

  std::optional<DryRun> dry_run() const override { return telegram_dry_run(bot_); }

  std::vector<Payload> render(const Notification& notification) const override {
    const auto chat = bot_.chat(notification.checkpoint);
    const bool plain = notification.hint == without_markup;
    Json message{
        {"chat_id", telegram_id(chat)},
        {"text", text_.write(notification, {.limit = text_limit, .format = plain ? as_plain_text : as_html})},
        {"link_preview_options", {{"is_disabled", true}}}};
    if (!plain) message["parse_mode"] = "HTML";

    // A message id is valid only in the chat that the message went to.
    const auto message_id = split(notification.message_id, '/');
    const Json earlier = message_id.size() == 2 && message_id[0] == chat ? parse_json(message_id[1]) : Json();
    if (notification.edit) {
      if (earlier.is_null()) return {bot_.call("getChat", {{"chat_id", telegram_id(chat)}})};
      message["message_id"] = earlier;
      return {bot_.call("editMessageText", message)};
    }
    if (!earlier.is_null()) {
      message["reply_parameters"] = {{"message_id", earlier}, {"allow_sending_without_reply", true}};
    }
    if (topic_ != general_topic) message["message_thread_id"] = topic_;
    if (is_quiet(notification)) message["disable_notification"] = true;
    if (inbox_ && notification.events.size() == 1 && is_news_of_failure(*notification.events[0]) &&
        !notification.events[0]->ended) {
      message["reply_markup"] = keyboard(*notification.events[0]);
    }
    return {bot_.call("sendMessage", message)};
  }

  SendResult classify(const Notification& notification, const Response& response) const override {
    const auto& reply = std::get<Reply>(response);
    const Json body = parse_json(reply.body);
    SendResult result{TelegramBot::outcome_of(reply, body)};
    if (const auto id = text_of(member(member(body, "result"), "message_id")); !id.empty()) {
      result.message_id = bot_.chat(notification.checkpoint) + "/" + id;
    }
    if (result.outcome.result != Result::request) return result;

    const auto moved_to = text_of(member(member(body, "parameters"), "migrate_to_chat_id"));
    if (!moved_to.empty()) result.checkpoint = bot_.migration_checkpoint(moved_to);
    if (notification.edit) {
      // The user did not ask for this recovery, so a failed edit must not be retried or sent to a fallback.
      result.outcome.result = Result::delivered;
    } else if (!moved_to.empty()) {
      result.again = notification.hint;
    } else if (result.outcome.error.find("can't parse entities") != std::string::npos) {
      result.again = without_markup;
    }
    return result;
  }

 private:
  TelegramBot bot_;
  ChatText text_;
  std::int64_t topic_;
  std::unique_ptr<Inbox> inbox_;
};

}  // namespace

ChannelPtr telegram(const config::Section& section) { return std::make_shared<Telegram>(section); }

}  // namespace barkonce::channels
