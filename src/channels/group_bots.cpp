// The group chat bots of Feishu and DingTalk.
#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/crypto.hpp"
#include "barkonce/model/text.hpp"
#include "chat.hpp"
#include "http.hpp"
#include "kinds.hpp"

namespace barkonce::channels {
namespace {

// What the two bots have in common. Both report a failure inside an HTTP 200.
class GroupBot : public Channel {
 public:
  std::string credential() const final { return url_.text() + secret_.value_or(""); }

  SendResult classify(const Notification&, const Response& response) const final {
    const auto& reply = std::get<Reply>(response);
    const Json body = parse_json(reply.body);
    const auto code = number_of(member(body, code_member_));
    if (!code) return {unconfirmed(reply)};
    if (*code == 0) return {classify_reply(reply)};
    const auto message = text_of(member(body, message_member_));
    Result result = result_of(*code, message);
    if (result == Result::request && reply.status >= 400) result = classify_status(reply.status);
    return {rejection(reply, result, fmt::format("{} (code {})", message, *code))};
  }

 protected:
  // The last two arguments name the JSON members of a reply that hold its error code and its message.
  GroupBot(const config::Section& section, Url url, const char* code_member, const char* message_member)
      : request_(config::read_transport(section)),
        url_(std::move(url)),
        secret_(section.secret("secret")),
        text_(section),
        keyword_(section.expanded("keyword")),
        code_member_(code_member),
        message_member_(message_member) {}

  virtual Result result_of(double code, const std::string& message) const = 0;  // `code` is not 0.

  std::string text_for(const Notification& notification) const {
    constexpr std::size_t limit = 9000;  // Escaping may double it, within a request of 20,000 bytes.
    auto text =
        text_.write(notification, {.limit = limit, .unit = Markup::Unit::bytes, .format = without_mentions});
    if (keyword_ && text.find(*keyword_) == std::string::npos) text += "\n" + cut_utf16(*keyword_, 100);
    return text;
  }

  Request request_;
  Url url_;
  std::optional<std::string> secret_;

 private:
  ChatText text_;
  std::optional<std::string> keyword_;  // A bot may be set to drop every message without it.
  const char* code_member_;
  const char* message_member_;
};

class Feishu final : public GroupBot {
 public:
  explicit Feishu(const config::Section& section)
      : GroupBot(section, read_hook_url(section), "code", "msg") {}

  ChannelTraits traits() const override { return {.folds = true, .pace = 600ms}; }  // 100 a minute.

  std::vector<Payload> render(const Notification& notification) const override {
    Json body{{"msg_type", "text"}, {"content", {{"text", text_for(notification)}}}};
    if (secret_) {
      const auto seconds = std::to_string(notification.now.time_since_epoch() / 1s);
      body["timestamp"] = seconds;
      body["sign"] = signature(fmt::format("{}\n{}", seconds, *secret_), "");
    }
    return {json_request(request_, url_, body)};
  }

 private:
  Result result_of(double code, const std::string&) const override {
    // These codes mean throttling. Code 9499 can also mean a bad request, so its message decides.
    if (code == 11232 || code == 11233 || code == 99991400) return Result::transient;
    const bool bad_account = code == 19001 || code == 19021 || code == 19022;  // Token, signature, address.
    return bad_account ? Result::account : Result::request;
  }
};

class DingTalk final : public GroupBot {
 public:
  explicit DingTalk(const config::Section& section)
      : GroupBot(section, config::read_url(section, "url"), "errcode", "errmsg") {}

  // More than 20 messages in a minute lock the bot out for ten minutes.
  ChannelTraits traits() const override { return {.folds = true, .idempotent = true, .pace = 3100ms}; }

  std::vector<Payload> render(const Notification& notification) const override {
    Url url = url_;
    if (secret_) {
      const auto milliseconds = std::to_string(notification.now.time_since_epoch().count());
      url.add_parameter("timestamp", milliseconds);
      url.add_parameter("sign", signature(*secret_, fmt::format("{}\n{}", milliseconds, *secret_)));
    }
    return {json_request(request_, url,
                         {{"msgtype", "text"},
                          {"text", {{"content", text_for(notification)}}},
                          {"msgUuid", notification_id(notification)}})};
  }

 private:
  Result result_of(double code, const std::string& message) const override {
    constexpr std::array transient_codes{-1, 130101, 410100, 660026};
    constexpr std::array account_codes{90030, 300001, 300005, 310000, 400013, 400101, 400102, 400106};
    if (std::ranges::count(transient_codes, code) > 0) return Result::transient;
    // A missing keyword has the code of a bad signature.
    const bool keyword =
        message.find("keywords") != std::string::npos || message.find("关键词") != std::string::npos;
    return std::ranges::count(account_codes, code) > 0 && !keyword ? Result::account : Result::request;
  }
};

}  // namespace

ChannelPtr feishu(const config::Section& section) { return std::make_shared<Feishu>(section); }
ChannelPtr dingtalk(const config::Section& section) { return std::make_shared<DingTalk>(section); }

}  // namespace barkonce::channels
