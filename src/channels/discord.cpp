#include <re2/re2.h>

#include "barkonce/model/text.hpp"
#include "chat.hpp"
#include "kinds.hpp"
#include "service.hpp"

namespace barkonce {
namespace {

constexpr int no_link_previews = 4;
constexpr int no_push = 4096;

std::string as_markdown(const Line& line) {
  static const RE2 marks(R"([\\*_~|`<\[]|^[>#-])");
  std::string text = defused(line);
  if (line.style == Line::Style::code) return "`" + replace_all(text, "`", "ˋ") + "`";
  RE2::GlobalReplace(&text, marks, R"(\\\0)");
  return line.style == Line::Style::title ? "**" + text + "**" : text;
}

class Discord final : public Channel {
 public:
  explicit Discord(const config::Section& section)
      : route_(config::read_route(section)), url_(read_hook_url(section)), text_(section) {}

  ChannelTraits traits() const override { return {.folds = true}; }
  std::string credential() const override { return url_.origin() + url_.path; }

  std::optional<DryRun> dry_run() const override {
    Request request = route_;
    request.url = url_.text();
    request.method = "GET";
    return trial_by(*this, std::move(request));
  }

  std::vector<Payload> render(const Notification& notification) const override {
    Url url = url_;
    // Otherwise Discord answers at once, even if it then loses the message.
    if (url.query.find("wait=true") == std::string::npos) url.add_parameter("wait", "true");
    return {json_request(route_, url,
                         {{"content", text_.write(notification, {.limit = 2000, .dress = as_markdown})},
                          {"allowed_mentions", {{"parse", Json::array()}}},
                          {"flags", no_link_previews | (is_quiet(notification) ? no_push : 0)}})};
  }

  SendResult classify(const Notification&, const Response& response) const override {
    const auto& reply = std::get<Reply>(response);
    const Json body = parse_json(reply.body);
    Outcome outcome = body.is_object() || reply.status == 204 ? classify_reply(reply) : unconfirmed(reply);
    if (outcome.result != Result::delivered) {
      // Asking again for a hook that is gone gets the whole address blocked.
      const auto result = reply.status == 404 ? Result::account : outcome.result;
      outcome.result = result;
      if (body.is_object()) outcome = refusal(reply, result, text_of(member(body, "message")));
      outcome.retry_after = std::max(outcome.retry_after, wait_of(number_of(member(body, "retry_after"))));
    } else if (header_of(reply, "x-ratelimit-remaining") == "0") {
      outcome.retry_after = wait_of(number_of(parse_json(header_of(reply, "x-ratelimit-reset-after"))));
    }
    return {outcome};
  }

 private:
  Request route_;
  Url url_;
  ChatText text_;
};

}  // namespace

channels::Made channels::discord(const config::Section& section) {
  return std::make_shared<Discord>(section);
}

}  // namespace barkonce
