#include <re2/re2.h>

#include "barkonce/model/text.hpp"
#include "chat.hpp"
#include "http.hpp"
#include "kinds.hpp"

namespace barkonce::channels {
namespace {

// From 4096 bytes on, a message becomes a file. Escaping may double this within the 8192 of a JSON body.
constexpr std::size_t message_bytes = 3800;

int priority(const Notification& notification) {
  return is_quiet(notification) ? 2
                                : std::array{3, 4, 5}[static_cast<std::size_t>(worst_severity(notification))];
}

class Ntfy final : public Channel {
 public:
  explicit Ntfy(const config::Section& section)
      : request_(config::read_transport(section)), server_(read_hook_url(section)), text_(section) {
    read_bearer_token(section, request_);
    request_.username = section.expanded("username").value_or("");
    request_.password = section.secret("password").value_or("");
    // JSON goes to the server's root. Sent to the topic, it would be published as raw text.
    const auto last_part = server_.path.rfind('/') + 1;
    topic_ = server_.path.substr(last_part);
    server_.path.erase(last_part);
    if (!server_.host.empty() && !RE2::FullMatch(topic_, "[-_A-Za-z0-9]{1,64}")) {
      section.error("url", "must end in a topic of letters, digits, - and _, like https://ntfy.sh/TOPIC");
    }
  }

  ChannelTraits traits() const override { return {.folds = true}; }
  std::string credential() const override { return server_.text() + topic_ + credential_of(request_); }

  std::vector<Payload> render(const Notification& notification) const override {
    const auto text = text_.write(notification, {.limit = message_bytes, .unit = Markup::Unit::bytes});
    Json body{{"topic", topic_}, {"message", text}, {"priority", priority(notification)}};
    if (const auto end = text.find('\n'); end != std::string::npos) {
      body["title"] = cut_bytes(text.substr(0, end), 1000);
      body["message"] = text.substr(end + 1);
    }
    return {json_request(request_, server_, body)};
  }

  SendResult classify(const Notification&, const Response& response) const override {
    const auto& reply = std::get<Reply>(response);
    const Json body = parse_json(reply.body);
    if (reply.status == 200 && body.contains("id") && !body.contains("attachment"))
      return {classify_reply(reply)};
    const Json& code = member(body, "code");
    const auto message = text_of(member(body, "error"));
    if (code == 42908 || code == 42905)
      return {rejection(reply, Result::request, message)};  // A day's quota.
    if (code == 40301 || code == 42909) return {rejection(reply, Result::account, message)};
    Outcome outcome = unconfirmed(reply);
    if (reply.status >= 400) outcome = rejection(reply, outcome.result, message);
    return {outcome};
  }

 private:
  Request request_;
  Url server_;
  std::string topic_;
  ChatText text_;
};

}  // namespace

ChannelPtr ntfy(const config::Section& section) { return std::make_shared<Ntfy>(section); }

}  // namespace barkonce::channels
