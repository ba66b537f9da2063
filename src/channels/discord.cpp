#include <re2/re2.h>

#include "barkonce/model/text.hpp"
#include "chat.hpp"
#include "http.hpp"
#include "kinds.hpp"

namespace barkonce::channels {
namespace {

constexpr int no_link_previews = 4;
constexpr int no_push = 4096;

std::string as_markdown(const Line& line) {
  static const RE2 marks(R"([\\*_~|`<\[]|^[>#-])");
  std::string text = without_mentions(line);
  if (line.style == Line::Style::code) return "`" + replace_all(text, "`", "ˋ") + "`";
  RE2::GlobalReplace(&text, marks, R"(\\\0)");
  return line.style == Line::Style::title ? "**" + text + "**" : text;
}

class Discord final : public Channel {
 public:
  explicit Discord(const config::Section& section)
      : request_(config::read_transport(section)), url_(read_hook_url(section)), text_(section) {}

  ChannelTraits traits() const override { return {.folds = true}; }
  std::string credential() const override { return url_.origin() + url_.path; }

  std::optional<DryRun> dry_run() const override {
    Request request = request_;
    request.url = url_.text();
    request.method = "GET";
    return dry_run_with(*this, std::move(request));
  }

  std::vector<Payload> render(const Notification& notification) const override {
    Url url = url_;
    // Otherwise Discord answers at once, even if it then loses the message.
    if (url.query.find("wait=true") == std::string::npos) url.add_parameter("wait", "true");
    return {json_request(request_, url,
                         {{"content", text_.write(notification, {.limit = 2000, .format = as_markdown})},
                          {"allowed_mentions", {{"parse", Json::array()}}},
                          {"flags", no_link_previews | (is_quiet(notification) ? no_push : 0)}})};
  }

  SendResult classify(const Notification&, const Response& response) const override {
    const auto& reply = std::get<Reply>(response);
    const Json body = parse_json(reply.body);
    Outcome outcome = body.is_object() || reply.status == 204 ? classify_reply(reply) : unconfirmed(reply);
    if (outcome.result != Result::delivered) {
      // Discord blocks an IP address that keeps posting to a deleted webhook.
      if (reply.status == 404) outcome.result = Result::account;
      if (body.is_object()) outcome = rejection(reply, outcome.result, text_of(member(body, "message")));
      outcome.retry_after =
          std::max(outcome.retry_after, retry_delay(number_of(member(body, "retry_after"))));
    } else if (header_of(reply, "x-ratelimit-remaining") == "0") {
      outcome.retry_after = retry_delay(number_of(parse_json(header_of(reply, "x-ratelimit-reset-after"))));
    }
    return {outcome};
  }

 private:
  Request request_;
  Url url_;
  ChatText text_;
};

}  // namespace

ChannelPtr discord(const config::Section& section) { return std::make_shared<Discord>(section); }

}  // namespace barkonce::channels
