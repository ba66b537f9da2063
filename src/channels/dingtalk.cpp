#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/digest.hpp"
#include "group_bot.hpp"
#include "kinds.hpp"

namespace barkonce {
namespace {

constexpr std::array busy{-1, 130101, 410100, 660026};
constexpr std::array shut_out{90030, 300001, 300005, 310000, 400013, 400101, 400102, 400106};

class DingTalk final : public GroupBot {
 public:
  explicit DingTalk(const config::Section& section)
      : GroupBot(section, config::read_url(section, "url"), "errcode", "errmsg") {}

  // More than 20 messages in a minute lock the bot out for ten.
  ChannelTraits traits() const override { return {.folds = true, .idempotent = true, .pace = 3100ms}; }

  std::vector<Payload> render(const Notification& notification) const override {
    Url url = url_;
    if (secret_) {
      const auto milliseconds = std::to_string(notification.now.time_since_epoch().count());
      url.add_parameter("timestamp", milliseconds);
      url.add_parameter("sign", signature(*secret_, fmt::format("{}\n{}", milliseconds, *secret_)));
    }
    return {json_request(route_, url,
                         {{"msgtype", "text"},
                          {"text", {{"content", text_for(notification)}}},
                          {"msgUuid", notice_id(notification)}})};
  }

 private:
  Result meaning(double code, const std::string& words) const override {
    if (std::ranges::count(busy, code) > 0) return Result::transient;
    // A missing keyword has the code of a bad signature.
    const bool keyword =
        words.find("keywords") != std::string::npos || words.find("关键词") != std::string::npos;
    return std::ranges::count(shut_out, code) > 0 && !keyword ? Result::account : Result::request;
  }
};

}  // namespace

channels::Made channels::dingtalk(const config::Section& section) {
  return std::make_shared<DingTalk>(section);
}

}  // namespace barkonce
