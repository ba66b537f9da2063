// /api/v2/alerts, and Alertmanager's receivers, status and readiness.
#include <fmt/format.h>

#include <algorithm>

#include "api.hpp"
#include "barkonce/model/json.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "handlers.hpp"

namespace barkonce::web {
namespace {

constexpr std::size_t alerts_per_chunk = 250;
constexpr std::string_view refused_alerts = "barkonce/gap:listen/alerts";  // No check's name has a slash.

struct AlertQuery {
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

bool receiver_matches(const std::vector<Matcher>& receiver, const std::string& channel) {
  return all_match(receiver, {{"name", channel}});
}

PostedFields fields_of_check(const Alert& alert) {
  PostedFields fields{*alert.state.failing_since, {{"summary", alert.finding->summary}}};
  if (alert.finding->cause) fields.annotations.add("cause", alert.finding->cause->line);
  return fields;
}

// Computes the same fingerprint as Alertmanager does.
std::uint64_t fingerprint_of(const Labels& labels) {
  std::uint64_t hash = 14695981039346656037U;  // FNV-1a.
  const auto add = [&](unsigned char byte) { hash = (hash ^ byte) * 1099511628211U; };
  for (const auto& [name, value] : labels) {
    for (const auto text : {name, value}) {
      std::ranges::for_each(text, add);
      add(0xFF);
    }
  }
  return hash;
}

void append_receiver(std::string& json, std::string_view name) {
  append_json(json += json.back() == '[' ? R"({"name":)" : R"(,{"name":)", name);
  json += '}';
}

void append_alert(std::string& json, const Engine& engine, const Alert& alert, const AlertQuery& selected,
                  Time now) {
  const bool posted = alert.source == Source::posted;
  if (posted ? alert.state.verdict != Verdict::failing : !alert.state.on) return;
  if (alert.key == refused_alerts) return;  // A post that is refused must leave the list as it was.
  const Labels labels = alert.labels();
  if (!all_match(selected.filters, labels)) return;
  const auto& channels = engine.rules().policy(alert.key).notify;
  if (!selected.receiver.empty() && std::ranges::none_of(channels, [&](const auto& name) {
        return receiver_matches(selected.receiver, name);
      }))
    return;

  std::string silenced_by;
  for (const Silence* silence : engine.silences().covering(alert.key, labels, now))
    append_json(silenced_by += silenced_by.empty() ? "" : ",", silence->id);
  std::string inhibited_by;
  std::string muted_by;
  if (const auto suppression = engine.suppression(alert, now)) {
    switch (suppression->kind) {
      case SuppressionKind::maintenance:
        append_json(muted_by, suppression->by);
        [[fallthrough]];
      case SuppressionKind::dependency:
        append_json(inhibited_by, suppression->by);
        break;
      case SuppressionKind::silence:
      case SuppressionKind::ack:
        break;
    }
  }
  const bool active = silenced_by.empty() && inhibited_by.empty();
  if ((active && !selected.active) || (!silenced_by.empty() && !selected.silenced) ||
      (!inhibited_by.empty() && !selected.inhibited))
    return;

  const PostedFields fields = alert.posted ? *alert.posted : fields_of_check(alert);
  append_json(json += R"(,{"labels":)", labels);
  append_json(json += R"(,"annotations":)", fields.annotations);
  if (!fields.generator_url.empty()) append_json(json += R"(,"generatorURL":)", fields.generator_url);
  json +=
      fmt::format(R"(,"startsAt":"{}","endsAt":"{}","updatedAt":"{}","fingerprint":"{:016x}","receivers":[)",
                  rfc3339(fields.starts_at), rfc3339(alert.deadline.value_or(now + 5min)),
                  rfc3339(alert.observed_at), fingerprint_of(labels));
  for (const auto& channel : channels) append_receiver(json, channel);
  json += fmt::format(R"(],"status":{{"state":"{}","silencedBy":[{}],"inhibitedBy":[{}],"mutedBy":[{}]}}}})",
                      active ? "active" : "suppressed", silenced_by, inhibited_by, muted_by);
}

std::string reason_in(const HttpRequest& request, const HttpResponse& response) {
  if (response.status == 404) return fmt::format("alerts go to /api/v2/alerts, not to {}", request.path);
  const Json body = parse_json(response.body);
  if (body.is_null()) return std::string(trim(response.body));
  return text_of(body.is_object() ? member(body, "message") : body);
}

}  // namespace

void post_alerts(const Context& context, AlertReader& reader) {
  expect_json(context.request);
  reader.read(context.request.body, [&](std::vector<PostedAlert>& alerts) {
    control::PostAlerts post{.host = sanitized(context.request.header("Barkonce-Host"), 255)};
    if (!post.host.empty()) {
      post.refresh =
          parse_duration(std::string(context.request.header("Barkonce-Refresh")) + "s").value_or(0s);
      if (post.refresh <= 0s) throw malformed(400, "Barkonce-Refresh must be a number of seconds");
    }
    const std::string problem = remove_invalid(alerts);
    post.alerts = alerts;
    context.execute(post, problem.empty() ? HttpResponse{} : invalid(400, problem).response);
  });
}

void report_refusal(RuntimeApi& runtime, const HttpRequest& request, const HttpResponse& response) {
  if (runtime.stopping()) return;
  const auto host = request.header("Barkonce-Host");
  const std::string sender = sanitized(host.empty() ? request.header("User-Agent") : host, 100);
  const std::string what = fmt::format("{} got HTTP {}: {}", sender.empty() ? "a sender" : sender,
                                       response.status, reason_in(request, response));
  const Finding finding{.summary = "posted alerts were refused; " + what,
                        .headline = "barkonce has refused posted alerts",
                        .detail = "Nobody is told of them; " + what};
  runtime.execute(control::RaiseOwnAlert{std::string(refused_alerts), finding}, [](const auto&) {});
}

void get_alerts(const Context& context) {
  const Fields query(context.request.query);
  AlertQuery selected{.filters = read_filters(query),
                      .receiver = read_receiver_filters(query),
                      .active = read_flag(query, "active"),
                      .silenced = read_flag(query, "silenced"),
                      .inhibited = read_flag(query, "inhibited")};

  HttpResponse response = json_response(200, "[");
  response.more = [&runtime = context.runtime, selected, last = std::optional<std::string>(""),
                   first = true]() mutable -> std::optional<std::string> {
    if (!last) return std::nullopt;
    const Time now = runtime.now();
    const Engine& engine = runtime.engine();
    const auto alerts = engine.alerts().open_after(*last, alerts_per_chunk);
    last = alerts.empty() ? std::nullopt : std::optional(alerts.back()->key);
    std::string chunk;
    for (const Alert* alert : alerts) append_alert(chunk, engine, *alert, selected, now);
    if (!chunk.empty() && std::exchange(first, false)) chunk.erase(0, 1);
    return last ? chunk : "]\n";
  };
  context.respond(std::move(response));
}

void get_receivers(const Context& context) {
  const auto selected = read_receiver_filters(Fields(context.request.query));
  std::string json = "[";
  for (const Destination& channel : context.runtime.settings().destinations) {
    if (receiver_matches(selected, channel.name)) append_receiver(json, channel.name);
  }
  context.respond(json_response(200, json + "]"));
}

void get_readiness(const Context& context) { context.respond(text_response(200, "OK")); }

void get_status(const Context& context) {
  // amtool reads the configuration as Alertmanager's, and warns about any version but its own.
  constexpr std::string_view yaml = "route:\n  receiver: barkonce\nreceivers:\n- name: barkonce\n";
  std::string json = R"({"cluster":{"status":"disabled","peers":[]},"config":{"original":)";
  append_json(json, yaml);
  json += fmt::format(R"(}},"uptime":"{}","versionInfo":{{"version":"0.25.0","revision":"barkonce-{}",)"
                      R"("branch":"barkonce","buildUser":"","buildDate":"","goVersion":""}}}})",
                      rfc3339(context.runtime.started()), BARKONCE_VERSION);
  context.respond(json_response(200, std::move(json)));
}

}  // namespace barkonce::web
