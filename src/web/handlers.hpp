#pragma once

#include "alert_body.hpp"
#include "http.hpp"

// What the routes in listener.cpp lead to.
namespace barkonce::web {

void post_alerts(const Context& context, AlertReader& reader);
void get_alerts(const Context& context);
void get_receivers(const Context& context);
void get_readiness(const Context& context);
void get_status(const Context& context);
void get_silences(const Context& context);
void post_silence(const Context& context);
void get_silence(const Context& context);
void delete_silence(const Context& context);

void take_ping(const Context& context);
void get_health(const Context& context);
void get_metrics(const Context& context);

void show_overview(const Context& context);
void show_alert(const Context& context);
void show_history(const Context& context);
void show_file(const Context& context);
void press_button(const Context& context);

}  // namespace barkonce::web
