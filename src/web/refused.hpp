#pragma once

#include "http.hpp"

// Few people read the log of a Prometheus, so barkonce itself tells of the alerts that it refuses.
namespace barkonce::web {

constexpr std::string_view refused_alerts = "barkonce/gap:listen/alerts";  // No check's name has a slash.

bool loses_alerts(const HttpRequest& request, const HttpResponse& response);
void report_refusal(Runtime& runtime, const HttpRequest& request, const HttpResponse& response);

}  // namespace barkonce::web
