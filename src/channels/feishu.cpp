#include <fmt/format.h>

#include "barkonce/model/digest.hpp"
#include "group_bot.hpp"
#include "kinds.hpp"

namespace barkonce {
namespace {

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
    return {json_request(route_, url_, body)};
  }

 private:
  Result meaning(double code, const std::string&) const override {
    // Throttled. Code 9499 stands for that and for a bad request, so there only the words tell.
    if (code == 11232 || code == 11233 || code == 99991400) return Result::transient;
    const bool shut_out = code == 19001 || code == 19021 || code == 19022;  // Token, signature, address.
    return shut_out ? Result::account : Result::request;
  }
};

}  // namespace

channels::Made channels::feishu(const config::Section& section) { return std::make_shared<Feishu>(section); }

}  // namespace barkonce
