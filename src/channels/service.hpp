#pragma once

#include "barkonce/channels/channel.hpp"
#include "barkonce/config/endpoint.hpp"
#include "barkonce/model/json.hpp"

// What the channels that speak HTTP share.
namespace barkonce {

Json event_document(const Notification& notification);  // Its one event, for a program to read.

// `route` with a URL and a JSON body.
Request json_request(Request route, const Url& url, const Json& body);
void set_header(Request& request, const std::string& name, std::string value);
std::string header_of(const Reply& reply, std::string_view name);

// Whether a refusal's words only ask us to slow down. Services put that under many a status and code.
bool says_throttled(std::string_view words);

// The general outcome of `reply`, but with the service's own meaning and words. Throttling is transient.
Outcome refusal(const Reply& reply, Result result, std::string_view words);

// The general outcome of a reply that lacks the service's sign of success: a 2xx is no delivery then.
Outcome unconfirmed(const Reply& reply);

DryRun trial_by(const Channel& channel, Request request);  // One request, whose reply `classify` reads.

std::optional<Duration> wait_of(std::optional<double> seconds);  // Clamped, as Retry-After is.

// For a service whose URL ends in its token, whatever that looks like.
Url read_hook_url(const config::Section& section);

void read_bearer_token(const config::Section& section, Request& request);  // `token`, if it is set.
std::string credential_of(const Request& request);                         // Its URL, login and headers.

}  // namespace barkonce
