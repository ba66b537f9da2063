#pragma once

#include "http.hpp"

// Few people read the log of a Prometheus, so barkonce itself raises an alert about the alerts that it
// refuses.
namespace barkonce::web {

constexpr std::string_view refused_alerts = "barkonce/gap:listen/alerts";  // No check's name has a slash.

bool loses_alerts(const HttpRequest& request, const HttpResponse& response);
void report_refusal(RuntimeApi& runtime, const HttpRequest& request, const HttpResponse& response);

}  // namespace barkonce::web
