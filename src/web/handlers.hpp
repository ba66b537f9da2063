#pragma once

#include "alert_body.hpp"
#include "http.hpp"

// What the routes in listener.cpp lead to.
namespace barkonce::web {

void post_alerts(const Call& call, AlertReader& reader);
void get_alerts(const Call& call);
void get_receivers(const Call& call);
void get_readiness(const Call& call);
void get_status(const Call& call);
void get_silences(const Call& call);
void post_silence(const Call& call);
void get_silence(const Call& call);
void delete_silence(const Call& call);

void take_ping(const Call& call);
void get_health(const Call& call);
void get_metrics(const Call& call);

void show_overview(const Call& call);
void show_alert(const Call& call);
void show_history(const Call& call);
void show_file(const Call& call);
void press_button(const Call& call);

}  // namespace barkonce::web
