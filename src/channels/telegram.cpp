#include <fmt/format.h>

#include "barkonce/model/text.hpp"
#include "chat.hpp"
#include "kinds.hpp"
#include "telegram_bot.hpp"

namespace barkonce {
namespace {

constexpr std::size_t text_limit = 4096;
constexpr const char* without_markup = "plain";
constexpr std::int64_t general_topic = 1;  // Telegram refuses to be told this one.

std::string as_html(const Line& line) {
  const auto text = html_escaped(line.text);
  // Outside code, an @name in a log line would notify that person.
  if (line.style == Line::Style::code || text.find('@') != std::string::npos)
    return "<code>" + text + "</code>";
  return line.style == Line::Style::title ? "<b>" + text + "</b>" : text;
}

Json keyboard(const Event& event) {
  const auto button = [&](const char* label, std::string_view action) {
    return Json{{"text", label}, {"callback_data", fmt::format("{}{}", action, event.incident)}};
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

  std::optional<DryRun> dry_run() const override { return telegram_trial(bot_); }

  std::vector<Payload> render(const Notification& notification) const override {
    const auto chat = bot_.chat(notification.checkpoint);
    const bool plain = notification.hint == without_markup;
    Json message{
        {"chat_id", telegram_id(chat)},
        {"text", text_.write(notification, {.limit = text_limit, .dress = plain ? undressed : as_html})},
        {"link_preview_options", {{"is_disabled", true}}}};
    if (!plain) message["parse_mode"] = "HTML";

    // A message's number means something only in the chat that it went to.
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
    SendResult answer{TelegramBot::outcome_of(reply, body)};
    if (const auto id = text_of(member(member(body, "result"), "message_id")); !id.empty()) {
      answer.message_id = bot_.chat(notification.checkpoint) + "/" + id;
    }
    if (answer.outcome.result != Result::request) return answer;

    const auto moved_to = text_of(member(member(body, "parameters"), "migrate_to_chat_id"));
    if (!moved_to.empty()) answer.checkpoint = bot_.memory_of_move(moved_to);
    if (notification.edit) {
      // Nobody asked to hear of this, so it must go neither as a new message nor to a fallback.
      answer.outcome.result = Result::delivered;
    } else if (!moved_to.empty()) {
      answer.again = notification.hint;
    } else if (answer.outcome.error.find("can't parse entities") != std::string::npos) {
      answer.again = without_markup;
    }
    return answer;
  }

 private:
  TelegramBot bot_;
  ChatText text_;
  std::int64_t topic_;
  std::unique_ptr<Inbox> inbox_;
};

}  // namespace

channels::Made channels::telegram(const config::Section& section) {
  return std::make_shared<Telegram>(section);
}

}  // namespace barkonce
