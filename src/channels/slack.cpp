#include <re2/re2.h>

#include <algorithm>

#include "barkonce/model/text.hpp"
#include "chat.hpp"
#include "http.hpp"
#include "kinds.hpp"

namespace barkonce::channels {
namespace {

// Slack has no escape for its formatting marks, so a line that holds some is shown as code.
std::string as_mrkdwn(const Line& line) {
  static const RE2 marks(R"([*~`]|\b_)");
  const auto text = html_escaped(without_mentions(line));
  if (line.style == Line::Style::code || RE2::PartialMatch(text, marks)) {
    return "`" + replace_all(text, "`", "ˋ") + "`";
  }
  return line.style == Line::Style::title ? "*" + text + "*" : text;
}

// A webhook posts to one channel, so these errors apply to every message.
constexpr std::array account_errors{"action_prohibited", "channel_is_archived",
                                    "channel_not_found", "invalid_token",
                                    "no_active_hooks",   "no_service",
                                    "no_service_id",     "no_team",
                                    "team_disabled",     "posting_to_general_channel_denied"};

class Slack final : public Channel {
 public:
  explicit Slack(const config::Section& section)
      : request_(config::read_transport(section)), url_(read_hook_url(section)), text_(section) {}

  ChannelTraits traits() const override { return {.folds = true, .pace = 1s}; }
  std::string credential() const override { return url_.text(); }

  std::vector<Payload> render(const Notification& notification) const override {
    const auto text = text_.write(notification, {.limit = 3900, .format = as_mrkdwn});
    return {json_request(request_, url_, {{"text", text}, {"unfurl_links", false}, {"unfurl_media", false}})};
  }

  SendResult classify(const Notification&, const Response& response) const override {
    const auto& reply = std::get<Reply>(response);
    const auto body = trim(reply.body);
    // Workflow hooks answer in JSON.
    if (body == "ok" || member(parse_json(body), "ok") == true) return {classify_reply(reply)};
    if (std::ranges::count(account_errors, body) > 0) return {rejection(reply, Result::account, body)};
    return {unconfirmed(reply)};
  }

 private:
  Request request_;
  Url url_;
  ChatText text_;
};

}  // namespace

ChannelPtr slack(const config::Section& section) { return std::make_shared<Slack>(section); }

}  // namespace barkonce::channels
