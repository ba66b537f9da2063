#include "http.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce::channels {

Json event_document(const Notification& notification) {
  Json document = public_json(*notification.events.front());
  if (notification.new_dead_letters > 0) document["new_dead_letters"] = notification.new_dead_letters;
  return document;
}

Request json_request(Request base, const Url& url, const Json& body) {
  base.url = url.text();
  base.body = dump(body);
  set_header(base, "Content-Type", "application/json");
  return base;
}

void set_header(Request& request, const std::string& name, std::string value) {
  std::erase_if(request.headers, [&](const auto& header) { return lower(header.first) == lower(name); });
  request.headers.emplace_back(name, std::move(value));
}

std::string header_of(const Reply& reply, std::string_view name) {
  const auto found = std::ranges::find(reply.headers, name, &Pairs::value_type::first);
  return found == reply.headers.end() ? "" : found->second;
}

bool is_throttling(std::string_view message) {
  static const RE2 throttled(
      R"((?i)too[ _]?(many[ _]?(request|message)|fast|frequent)|rate[ _-]?limit|frequency[ _]?limit|throttl|)"
      R"(\bqps|flood_wait|peer_flood|slowmode_wait|system (is )?busy|限流|流控|频控|频繁|频率|太快|过快|繁忙)");
  return RE2::PartialMatch(message, throttled);
}

Outcome rejection(const Reply& reply, Result result, std::string_view message) {
  Outcome outcome = classify_reply(reply);
  outcome.result = result == Result::request && is_throttling(message) ? Result::transient : result;
  outcome.retry_after = reply.retry_after;
  if (!message.empty()) outcome.error = sanitized(message);
  return outcome;
}

Outcome unconfirmed(const Reply& reply) {
  Outcome outcome = classify_reply(reply);
  if (outcome.result != Result::delivered) return outcome;
  // The reply may come from a captive portal, which can be gone at the next attempt.
  outcome = rejection(reply, Result::transient,
                      "the reply is not the service's own: " + reply.body.substr(0, 4096));
  outcome.maybe_sent = true;
  return outcome;
}

DryRun dry_run_with(const Channel& channel, Request request) {
  return {.request = std::move(request),
          .next = [&channel](const Reply& reply) { return DryRun{channel.classify({}, reply).outcome}; }};
}

std::optional<Duration> retry_delay(std::optional<double> seconds) {
  if (!seconds || !(*seconds > 0)) return std::nullopt;
  return Duration{std::llround(std::ceil(std::min(*seconds, 3600.0) * 1000))};
}

Url read_hook_url(const config::Section& section) {
  Url url = config::read_url(section, "url");
  while (url.path.ends_with('/')) url.path.pop_back();
  // A shorter ending is a word, and masking it would garble other text.
  if (const auto last = url.path.substr(url.path.rfind('/') + 1); last.size() >= 10) remember_secret(last);
  return url;
}

void read_bearer_token(const config::Section& section, Request& request) {
  if (const auto token = section.secret("token")) set_header(request, "Authorization", "Bearer " + *token);
}

std::string credential_of(const Request& request) {
  std::string all = request.url + "\n" + request.username + "\n" + request.password;
  for (const auto& [name, value] : request.headers) all += "\n" + value;
  return all;
}

}  // namespace barkonce::channels
