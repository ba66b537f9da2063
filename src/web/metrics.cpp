// /metrics, in Prometheus's text format. No label takes its values from outside the configuration.
#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/text.hpp"
#include "handlers.hpp"

namespace barkonce::web {
namespace {

class Exposition {
 public:
  void family(std::string_view name, std::string_view help) {
    name_ = fmt::format("barkonce_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                         name.ends_with("_total") ? "counter" : "gauge");
  }

  void sample(double value, const Pairs& labels = {}) {
    text_ += name_;
    char separator = '{';
    for (auto [name, text] : labels) {
      text = replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\"");
      text_ += fmt::format(R"({}{}="{}")", std::exchange(separator, ','), name, text);
    }
    text_ += fmt::format("{} {}\n", labels.empty() ? "" : "}", value);
  }

  void single(std::string_view name, std::string_view help, double value, const Pairs& labels = {}) {
    family(name, help);
    sample(value, labels);
  }

  std::string take() { return std::move(text_); }

 private:
  std::string name_;
  std::string text_;
};

double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

void add_checks_and_alerts(Exposition& out, RuntimeApi& runtime) {
  std::map<std::string_view, int> states{{"ok", 0}, {"pending", 0}, {"firing", 0}, {"unknown", 0}};
  std::map<std::string_view, int> on;
  const auto checks = runtime.checks();
  for (const auto* status : checks) on[status->settings.name] = 0;
  runtime.engine().alerts().each([&](const Alert& alert) {
    ++states[alert.status()];
    if (const auto check = alert.state.on ? on.find(alert.check()) : on.end(); check != on.end())
      ++check->second;
  });
  out.family("alerts", "Alerts by state.");
  for (const auto& [state, count] : states) out.sample(count, {{"state", std::string(state)}});

  const auto per_check = [&](const char* name, const char* help, const auto& value) {
    out.family(name, help);
    for (const auto* status : checks)
      out.sample(value(*status), {{"check", status->settings.name}, {"kind", status->settings.kind}});
  };
  using Status = const CheckStatus&;
  per_check("check_alerts_on", "The check's alerts that are ON.",
            [&](Status each) { return on[each.settings.name]; });
  per_check("check_blind", "1 if the check cannot see.", [](Status each) { return each.blind ? 1 : 0; });
  per_check("check_runs_total", "Runs of the check.", [](Status each) { return each.runs; });
  per_check("check_skipped_total", "Runs skipped because the one before was still going.",
            [](Status each) { return each.skipped; });
  per_check("check_duration_seconds", "How long the latest run took.",
            [](Status each) { return seconds(each.took); });
}

void add_delivery(Exposition& out, const RuntimeApi& runtime, Time now) {
  const auto channels = runtime.outbox().channels().all();
  const auto per_channel = [&](const char* name, const char* help, const auto& value) {
    out.family(name, help);
    for (const auto* channel : channels) out.sample(value(*channel), {{"channel", channel->name()}});
  };
  using State = const ChannelState&;
  per_channel("messages_sent_total", "Messages delivered.", [](State each) { return each.counts.messages; });
  per_channel("events_delivered_total", "Events in those messages.",
              [](State each) { return each.counts.events; });
  per_channel("breaker_open", "1 if the channel's breaker is open or half-open.",
              [&](State each) { return each.health.state(now).ends_with("open") ? 1 : 0; });
  per_channel("channel_halted", "1 if the channel's credential was refused.",
              [&](State each) { return each.health.state(now) == "halted" ? 1 : 0; });

  out.family("delivery_attempts_total", "Attempts to deliver, by how they ended.");
  std::int64_t busiest = 0;
  for (const auto* channel : channels) {
    busiest = std::max(busiest, channel->counts.messages);
    for (std::size_t result = 0; result < channel->counts.attempts.size(); ++result) {
      out.sample(channel->counts.attempts[result],
                 {{"channel", channel->name()}, {"class", spellings(Result{})[result]}});
    }
  }
  const auto failures = runtime.engine().failures_observed();
  out.single("failing_observations_total", "Failures seen, each of which could have been a message.",
             failures);
  out.single("messages_saved", "Failures seen, less the messages of the busiest channel.",
             std::max<std::int64_t>(0, failures - busiest));
  out.single("outbox_waiting", "Events that wait for a channel.", runtime.outbox().waiting());
  out.single("outbox_oldest_age_seconds", "How long the oldest of them has waited.",
             seconds(now - runtime.outbox().oldest().value_or(now)));
}

}  // namespace

void get_metrics(const Context& context) {
  RuntimeApi& runtime = context.runtime;
  const Time now = runtime.now();
  Exposition out;
  out.single("build_info", "The version of barkonce.", 1, {{"version", BARKONCE_VERSION}});
  out.single("start_time_seconds", "When the daemon started.", seconds(runtime.started().time_since_epoch()));
  out.single("store_failing", "1 if the database cannot be written.", runtime.store_failing() ? 1 : 0);
  out.single("silences_active", "Silences in force.",
             std::ranges::count_if(runtime.engine().silences().by_id(),
                                   [&](const auto& entry) { return entry.second.active(now); }));
  add_checks_and_alerts(out, runtime);
  add_delivery(out, runtime, now);
  context.respond({200, "text/plain; version=0.0.4; charset=utf-8", out.take()});
}

// By default it only says that the loop runs, since a restart would not fix a channel.
void get_health(const Context& context) {
  const bool unhealthy = Fields(context.request.query).find("strict") && !context.runtime.trouble().empty();
  context.respond(unhealthy ? text_response(503, "cannot see, speak or remember\n")
                            : text_response(200, "ok\n"));
}

}  // namespace barkonce::web
