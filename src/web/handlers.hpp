#pragma once

#include "alert_body.hpp"
#include "http.hpp"

// The handlers of the routes in listener.cpp.
namespace barkonce::web {

void post_alerts(const Context& context, AlertReader& reader);
// Raises an alert about a refused post, since few people read the log of a Prometheus.
void report_refusal(RuntimeApi& runtime, const HttpRequest& request, const HttpResponse& response);
void get_alerts(const Context& context);
void get_receivers(const Context& context);
void get_readiness(const Context& context);
void get_status(const Context& context);
void get_silences(const Context& context);
void post_silence(const Context& context);
void get_silence(const Context& context);
void delete_silence(const Context& context);

void handle_ping(const Context& context);
void get_health(const Context& context);
void get_metrics(const Context& context);

void show_overview(const Context& context);
void show_alert(const Context& context);
void show_history(const Context& context);
void show_file(const Context& context);
void handle_button(const Context& context);

}  // namespace barkonce::web
