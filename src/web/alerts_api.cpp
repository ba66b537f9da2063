// GET /api/v2/alerts, and what Alertmanager tells of itself.
#include <fmt/format.h>

#include <algorithm>

#include "api.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/runtime/runtime.hpp"
#include "handlers.hpp"
#include "posted.hpp"
#include "refused.hpp"

namespace barkonce::web {
namespace {

constexpr std::size_t alerts_per_piece = 250;

struct Selection {
  std::vector<Matcher> filters;
  std::vector<Matcher> receiver;
  bool active;
  bool silenced;
  bool inhibited;
};

bool read_flag(const Fields& query, const char* name) {
  const std::string word = lower(query.text(name));
  return word.empty() || word == "true" || word == "1" || word == "t" || word == "yes" || word == "on";
}

// A channel is a receiver whose only label is its `name`.
std::vector<Matcher> read_receiver_filters(const Fields& query) {
  auto matchers = read_filters(query, "receiver_matchers");
  if (const auto pattern = query.text("receiver"); !pattern.empty())
    compile(matchers.emplace_back(Matcher{"name", pattern, true}));
  return matchers;
}

bool is_wanted(const std::vector<Matcher>& receiver, const std::string& channel) {
  return all_match(receiver, {{"name", channel}});
}

std::string receipt_for_check(const Alert& alert) {
  const Finding finding = alert.finding();
  PostedAlert posted;
  if (finding.cause) posted.annotations.emplace_back("cause", finding.cause->line);
  posted.annotations.emplace_back("summary", finding.summary);
  return Receipt::write(posted, *alert.state.failing_since);
}

void append_receiver(std::string& json, std::string_view name) {
  append_json(json += json.back() == '[' ? R"({"name":)" : R"(,{"name":)", name);
  json += '}';
}

void append_alert(std::string& json, const Alerts& alerts, const Alert& alert, const Selection& wanted,
                  Time now) {
  const bool posted = alert.source == Source::posted;
  if (posted ? alert.state.seen != Verdict::failing : !alert.state.on) return;
  if (alert.key == refused_alerts) return;  // A post that is refused must leave the list as it was.
  const Labels labels = alert.labels();
  if (!all_match(wanted.filters, labels)) return;
  const auto& channels = alerts.rules().policy(alert.key).notify;
  if (!wanted.receiver.empty() &&
      std::ranges::none_of(channels, [&](const auto& name) { return is_wanted(wanted.receiver, name); }))
    return;

  std::string silenced_by;
  for (const Silence* silence : alerts.silence_index().covering(alert.key, labels, now))
    append_json(silenced_by += silenced_by.empty() ? "" : ",", silence->id);
  std::string inhibited_by;
  const auto held = alerts.holding(alert, now);
  if (held && held->hold != Hold::silence && held->hold != Hold::ack) append_json(inhibited_by, held->by);
  const std::string muted_by = held && held->hold == Hold::maintenance ? inhibited_by : "";
  const bool active = silenced_by.empty() && inhibited_by.empty();
  if ((active && !wanted.active) || (!silenced_by.empty() && !wanted.silenced) ||
      (!inhibited_by.empty() && !wanted.inhibited))
    return;

  const std::string extra = posted ? alert.words().extra : receipt_for_check(alert);
  const auto receipt = Receipt::read(extra);
  append_json(json += R"(,{"labels":)", labels);
  json += fmt::format(
      R"(,{},"startsAt":"{}","endsAt":"{}","updatedAt":"{}","fingerprint":"{:016x}","receivers":[)",
      receipt.members, rfc3339(receipt.starts), rfc3339(alert.deadline.value_or(now + 5min)),
      rfc3339(alert.seen_at), fingerprint_of(labels));
  for (const auto& channel : channels) append_receiver(json, channel);
  json += fmt::format(R"(],"status":{{"state":"{}","silencedBy":[{}],"inhibitedBy":[{}],"mutedBy":[{}]}}}})",
                      active ? "active" : "suppressed", silenced_by, inhibited_by, muted_by);
}

}  // namespace

void get_alerts(const Call& call) {
  const Fields query(call.request.query);
  Selection wanted{.filters = read_filters(query),
                   .receiver = read_receiver_filters(query),
                   .active = read_flag(query, "active"),
                   .silenced = read_flag(query, "silenced"),
                   .inhibited = read_flag(query, "inhibited")};

  HttpResponse response = json_response(200, "[");
  response.more = [&runtime = call.runtime, wanted, last = std::optional<std::string>(""),
                   first = true]() mutable -> std::optional<std::string> {
    if (!last) return std::nullopt;
    const Time now = runtime.now();
    const Alerts& alerts = runtime.core().alerts();
    const auto some = alerts.open_after(*last, alerts_per_piece);
    last = some.empty() ? std::nullopt : std::optional(some.back()->key);
    std::string piece;
    for (const Alert* alert : some) append_alert(piece, alerts, *alert, wanted, now);
    if (!piece.empty() && std::exchange(first, false)) piece.erase(0, 1);
    return last ? piece : "]\n";
  };
  call.respond(std::move(response));
}

void get_receivers(const Call& call) {
  const auto wanted = read_receiver_filters(Fields(call.request.query));
  std::string json = "[";
  for (const Destination& channel : call.runtime.settings().destinations) {
    if (is_wanted(wanted, channel.name)) append_receiver(json, channel.name);
  }
  call.respond(json_response(200, json + "]"));
}

void get_readiness(const Call& call) { call.respond(text_response(200, "OK")); }

void get_status(const Call& call) {
  // amtool reads the configuration as Alertmanager's, and warns about any version but its own.
  constexpr std::string_view yaml = "route:\n  receiver: barkonce\nreceivers:\n- name: barkonce\n";
  std::string json = R"({"cluster":{"status":"disabled","peers":[]},"config":{"original":)";
  append_json(json, yaml);
  json += fmt::format(R"(}},"uptime":"{}","versionInfo":{{"version":"0.25.0","revision":"barkonce-{}",)"
                      R"("branch":"barkonce","buildUser":"","buildDate":"","goVersion":""}}}})",
                      rfc3339(call.runtime.started()), BARKONCE_VERSION);
  call.respond(json_response(200, std::move(json)));
}

}  // namespace barkonce::web
