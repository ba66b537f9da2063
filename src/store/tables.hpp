#pragma once

// Which member of a struct goes in which column. docs/architecture.md describes the tables.
#include "barkonce/delivery/destination.hpp"
#include "barkonce/delivery/notification_log.hpp"
#include "barkonce/engine/silence.hpp"
#include "barkonce/store/ledger.hpp"
#include "row.hpp"

namespace barkonce {

BARKONCE_STORED(Attempt, channel, at, result, status, error)
BARKONCE_STORED(Matcher, name, value, regex, equal)

// A value that its owner keeps in a map, with its key.
struct ChannelRow {
  std::string name;
  ChannelHealth health;
};
struct NotifiedRow {
  std::int64_t firing_id = 0;
  Notified notified;
};
struct CheckpointRow {
  std::string name;
  std::string value;
};

void columns(auto& column, Cause& cause) {
  column("cause_class", cause.kind);
  column("cause_line", cause.line);
}

void columns(auto& column, Finding& finding) {
  column("summary", finding.summary);
  column("headline", finding.headline);
  column("detail", finding.detail);
  column("command", finding.command);
  column(finding.cause);
  column("labels", finding.labels);
}

void columns(auto& column, AlertState& state) {
  column("verdict", state.verdict);
  column("severity", state.severity);
  column("permanent", state.permanent);
  column("is_on", state.on);
  column("flapping", state.flapping);
  column("acked", state.acked);
  column("notified_permanent", state.notified_permanent);
  column("notified_severity", state.notified_severity);
  column("suppressed_by", state.suppressed_by);
  column("escalation_steps", state.escalation_steps);
  column("failing_since", state.failing_since);
  column("ok_since", state.ok_since);
  column("first_notified_at", state.first_notified_at);
  column("last_notified_at", state.last_notified_at);
  column("recovered_at", state.recovered_at);
}

void columns(auto& column, PostedFields& posted) {
  column("starts_at", posted.starts_at);
  column("annotations", posted.annotations);
  column("generator_url", posted.generator_url);
}

template <>
inline constexpr const char* table_of<Alert> = "alerts";
void columns(auto& column, Alert& alert) {
  column("id", alert.id);
  column("key", alert.key);
  column("source", alert.source);
  columns(column, alert.state);
  column("stop_phase", alert.stop.phase);
  column("resumes", alert.stop.resumes);
  column("stop_at", alert.stop.at);
  column(alert.finding);
  column("check_error", alert.check_error);
  column(alert.posted);
  column("since", alert.since);
  column("observed_at", alert.observed_at);
  column("deadline", alert.deadline);
  column("firing_id", alert.firing_id);
  column("observations", alert.observations);
}

template <>
inline constexpr const char* table_of<Event> = "events";
void columns(auto& column, Event& event) {
  column("sequence", event.sequence);
  column("firing_id", event.firing_id);
  column("id", event.id);
  column("type", event.type);
  column("alert", event.alert);
  column("host", event.host);
  column("severity", event.severity);
  column("flapping", event.flapping);
  column("quiet", event.quiet);
  column("suppressed_by", event.suppressed_by);
  column(event.finding);
  column("note", event.note);
  column("since", event.since);
  column("at", event.at);
  column("ended", event.ended);
  column("next_reminder", event.next_reminder);
  column("observations", event.observations);
}

template <>
inline constexpr const char* table_of<Delivery> = "deliveries";
void columns(auto& column, Delivery& delivery) {
  column("event", delivery.event);
  column("route", delivery.route);
  column("state", delivery.state);
  column("reason", delivery.reason);
  column("reached_channel", delivery.reached_channel);
  column("no_fallback", delivery.no_fallback);
  column("edit", delivery.edit);
  column("retry_on_recovery", delivery.retry_on_recovery);
  column("retried_after_refusal", delivery.retried_after_refusal);
  column("queued_at", delivery.queued_at);
  column("attempts", delivery.attempts);
  column("attempts_before_retry", delivery.attempts_before_retry);
}

template <>
inline constexpr const char* table_of<Silence> = "silences";
void columns(auto& column, Silence& silence) {
  column("id", silence.id);
  column("glob", silence.glob);
  column("matchers", silence.matchers);
  column("starts_at", silence.starts);
  column("ends_at", silence.ends);
  column("updated_at", silence.updated);
  column("created_by", silence.who);
  column("comment", silence.comment);
  column("annotations", silence.annotations);
}

template <>
inline constexpr const char* table_of<ChannelRow> = "channels";
void columns(auto& column, ChannelRow& row) {
  column("name", row.name);
  column("failures", row.health.breaker.failures);
  column("open_until", row.health.breaker.open_until);
  column("halted_until", row.health.halted_until);
  column("not_before", row.health.not_before);
  column("delivered_at", row.health.delivered_at);
  column("error", row.health.error);
  column("checkpoint", row.health.checkpoint);
  column("settings_hash", row.health.settings);
  column("credential_hash", row.health.credential);
}

template <>
inline constexpr const char* table_of<NotifiedRow> = "notification_log";
void columns(auto& column, NotifiedRow& row) {
  column("firing_id", row.firing_id);
  column("message_ids", row.notified.message_ids);
  column("recovered", row.notified.recovered);
}

template <>
inline constexpr const char* table_of<CheckpointRow> = "checkpoints";
void columns(auto& column, CheckpointRow& row) {
  column("name", row.name);
  column("value", row.value);
}

template <>
inline constexpr const char* table_of<JobDeadLetter> = "job_dead_letters";
void columns(auto& column, JobDeadLetter& letter) {
  column("id", letter.id);
  column("name", letter.name);
  column("key", letter.key);
  column("at", letter.at);
  column("attempts", letter.attempts);
  column("cut_off", letter.cut_off);
}

}  // namespace barkonce
