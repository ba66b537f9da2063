#include <fmt/format.h>

#include "barkonce/model/crypto.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "http.hpp"
#include "kinds.hpp"
#include "template.hpp"

namespace barkonce::channels {
namespace {

std::string json_escaped(std::string_view text) {
  const auto quoted = dump(text);
  return quoted.substr(1, quoted.size() - 2);
}

Template::Escape escape_for(const std::string& content_type) {
  const auto is = [type = lower(content_type)](const char* part) {
    return type.find(part) != std::string::npos;
  };
  if (is("json")) return json_escaped;
  if (is("x-www-form-urlencoded")) return url_encoded;
  return is("xml") || is("html") ? xml_escaped : valid_utf8;
}

// Standard Webhooks: the key is what follows `whsec_`, decoded.
std::optional<std::string> read_signing_key(const config::Section& section) {
  constexpr std::string_view prefix = "whsec_";
  auto secret = section.secret("secret");
  if (!secret) return std::nullopt;
  if (secret->starts_with(prefix)) secret->erase(0, prefix.size());
  remember_secret(*secret);
  auto key = from_base64(*secret);
  if ((!key || key->empty()) && section.complete()) {
    section.error("secret",
                  "must be whsec_ and base64; make one with: echo whsec_$(openssl rand -base64 32)");
  }
  return key;
}

// Some receivers answer 200 and put the failure in the body.
std::optional<Outcome> error_in_body(const Reply& reply) {
  if (!trim(reply.body).starts_with('{')) return std::nullopt;
  const Json body = parse_json(reply.body);
  const Json& error = member(body, "error");
  const bool denied = member(body, "ok") == false || member(body, "success") == false;
  const bool confirmed = member(body, "ok") == true || member(body, "success") == true;
  const bool explained = error.is_object() ? !error.empty() : error.is_string() && !text_of(error).empty();
  if (!denied && (confirmed || !explained)) return std::nullopt;
  Result result = Result::request;
  for (const Json* code : {&member(error, "code"), &member(error, "status"), &member(body, "error_code"),
                           &member(body, "code"), &member(body, "status")}) {
    const double status = number_of(*code).value_or(0);
    if (status >= 400 && status < 600) result = classify_status(static_cast<int>(status));
  }
  return rejection(reply, result, reply.body);
}

class Webhook final : public Channel {
 public:
  explicit Webhook(const config::Section& section)
      : request_(config::read_transport(section)),
        key_(read_signing_key(section)),
        template_(Template::read(section)) {
    const Url url = config::read_url(section, "url");
    request_.url = url.text();
    // The URL alone often lets anyone post. Short segments are plain words, so they are not masked.
    path_ = url.path;
    for (const auto segment : split(path_, '/')) {
      if (segment.size() >= 16) remember_secret(segment);
    }
    remember_secret(url.query);
    request_.method = config::read_method(section, "POST");
    request_.headers = config::read_headers(section);
    auto content_type = section.text("content_type").value_or("application/json");
    for (const auto& [name, value] : request_.headers) {
      if (lower(name) == "content-type") content_type = value;
    }
    set_header(request_, "Content-Type", content_type);
    escape_ = escape_for(content_type);
    if (template_ && escape_ == json_escaped && section.complete() &&
        parse_json(template_->fill({}, {}, escape_)).is_null()) {
      section.error("template", "is not JSON: put each placeholder inside quotes, or set content_type");
    }
  }

  ChannelTraits traits() const override { return {}; }

  std::string credential() const override { return credential_of(request_) + key_.value_or(""); }

  std::vector<Payload> render(const Notification& notification) const override {
    const Event& event = *notification.events.front();
    Request request = request_;
    request.body =
        template_ ? template_->fill(event, notification.now, escape_) : dump(event_document(notification));
    const auto timestamp = std::to_string(notification.now.time_since_epoch() / 1s);
    set_header(request, "Idempotency-Key", event.id);
    set_header(request, "webhook-id", event.id);
    set_header(request, "webhook-timestamp", timestamp);
    if (key_) {
      const auto content = fmt::format("{}.{}.{}", event.id, timestamp, request.body);
      set_header(request, "webhook-signature", "v1," + signature(*key_, content));
    }
    return {std::move(request)};
  }

  SendResult classify(const Notification&, const Response& response) const override {
    const auto& reply = std::get<Reply>(response);
    Outcome outcome = classify_reply(reply);
    if (reply.status == 410)
      outcome = rejection(reply, Result::account, "");  // The endpoint is gone for good.
    if (outcome.result == Result::delivered) outcome = error_in_body(reply).value_or(outcome);
    // Error pages echo the path.
    if (path_.size() >= 10) outcome.error = replace_all(outcome.error, path_, "***");
    return {outcome};
  }

 private:
  Request request_;
  std::string path_;
  std::optional<std::string> key_;
  std::optional<Template> template_;
  Template::Escape escape_;
};

}  // namespace

ChannelPtr webhook(const config::Section& section) { return std::make_shared<Webhook>(section); }

}  // namespace barkonce::channels
