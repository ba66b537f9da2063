#include <fmt/format.h>

#include "barkonce/model/crypto.hpp"
#include "barkonce/model/text.hpp"
#include "http.hpp"
#include "kinds.hpp"
#include "wording.hpp"

namespace barkonce::channels {
namespace {

constexpr Duration min_retry_delay = 30s;  // What PagerDuty asks for after a 429 or a 5xx.

std::string dedup_key(const Event& event) {
  const auto key = fmt::format("{}/{}", event.host, event.type == EventType::test ? event.id : event.alert);
  return key.size() <= 255 ? key : hex(sha256(key));
}

Json payload(const Notification& notification) {
  const Event& event = *notification.events.front();
  const bool test = event.type == EventType::test;
  auto summary = test ? "Test message from barkonce on " + event.host
                      : fmt::format("{} on {}: {}", headline(event), event.host, event.finding->summary);
  const auto& cause = event.finding->cause;
  if (cause && summary.find(cause->line) == std::string::npos) summary += ". " + cause->line;
  Json payload{{"summary", cut_bytes(printable(summary), 1024)},
               {"source", event.host},
               {"severity", test ? Severity::info : event.severity},
               {"timestamp", rfc3339(event.at)},
               {"group", event.check()},
               {"custom_details", event_document(notification)}};
  if (!event.instance().empty()) payload["component"] = event.instance();
  if (cause) payload["class"] = cause->kind;
  return payload;
}

class PagerDuty final : public Channel {
 public:
  explicit PagerDuty(const config::Section& section)
      : request_(config::read_transport(section)),
        url_(config::read_url(section, "url", "https://events.pagerduty.com/v2/enqueue")),
        routing_key_(section.secret("routing_key").value_or("")) {
    section.require("routing_key");
    if (url_.path.size() <= 1) url_.path = "/v2/enqueue";
    // PagerDuty may accept events for a wrong key and drop them, so what can be checked is checked here.
    if (!routing_key_.empty() && routing_key_.size() != 32) {
      section.error("routing_key", "must be the 32 characters of an Events API v2 integration key");
    }
  }

  ChannelTraits traits() const override { return {.tracks_state = true, .idempotent = true, .pace = 500ms}; }
  std::string credential() const override { return routing_key_; }

  std::vector<Payload> render(const Notification& notification) const override {
    const Event& event = *notification.events.front();
    Json body{{"routing_key", routing_key_}, {"event_action", "trigger"}, {"dedup_key", dedup_key(event)}};
    if (event.type == EventType::recovered) {
      body["event_action"] = "resolve";
    } else {
      body["payload"] = payload(notification);
      body["client"] = "barkonce";
    }
    return {json_request(request_, url_, body)};
  }

  SendResult classify(const Notification&, const Response& response) const override {
    const auto& reply = std::get<Reply>(response);
    const bool queued = reply.status == 202 || member(parse_json(reply.body), "status") == "success";
    Outcome outcome = queued ? classify_reply(reply) : unconfirmed(reply);
    const auto message = replace_all(lower(reply.body), "_", " ");
    if (reply.status == 400 && message.find("routing key") != std::string::npos)
      outcome.result = Result::account;
    if (reply.status == 429 || reply.status >= 500) {
      outcome.retry_after = std::max(outcome.retry_after.value_or(0s), min_retry_delay);
    }
    return {outcome};
  }

 private:
  Request request_;
  Url url_;
  std::string routing_key_;
};

}  // namespace

ChannelPtr pagerduty(const config::Section& section) { return std::make_shared<PagerDuty>(section); }

}  // namespace barkonce::channels
