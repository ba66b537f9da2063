#pragma once

#include "barkonce/channels/channel.hpp"
#include "barkonce/config/endpoint.hpp"
#include "barkonce/model/json.hpp"

// Helpers for the channels that use HTTP.
namespace barkonce::channels {

Json event_document(const Notification& notification);  // Its single event, as public JSON.

// Returns `base` with a URL and a JSON body.
Request json_request(Request base, const Url& url, const Json& body);
void set_header(Request& request, const std::string& name, std::string value);
std::string header_of(const Reply& reply, std::string_view name);

// Whether an error message reports throttling. Services do that under many statuses and codes.
bool is_throttling(std::string_view message);

// Like `classify_reply`, with the service's own result and message. Throttling is always transient.
Outcome rejection(const Reply& reply, Result result, std::string_view message);

// Like `classify_reply`, for a reply that lacks the service's sign of success. A 2xx is then transient.
Outcome unconfirmed(const Reply& reply);

DryRun dry_run_with(const Channel& channel, Request request);  // `classify` judges the reply.

std::optional<Duration> retry_delay(std::optional<double> seconds);  // Clamped, as Retry-After is.

// Reads a `url` whose last segment is a token, and masks that segment.
Url read_hook_url(const config::Section& section);

void read_bearer_token(const config::Section& section, Request& request);  // `token`, if it is set.
std::string credential_of(const Request& request);                         // Its URL, login and headers.

}  // namespace barkonce::channels
