#include <fmt/format.h>

#include "barkonce/engine/explain.hpp"
#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/store/history.hpp"
#include "commands.hpp"
#include "output.hpp"

namespace barkonce::cli {
namespace {

constexpr int events_shown = 3;

// Returns the alert with that key, or the only alert of that check, or null for a check that has none.
const Alert* find_alert(const Engine& engine, const std::string& name) {
  if (const Alert* alert = engine.alerts().find(name)) return alert;
  std::vector<std::string> known;
  std::vector<std::string> instances;
  for (const Alert* alert : engine.alerts().all()) {
    known.push_back(alert->key);
    if (alert->check() == name) instances.push_back(alert->key);
  }
  if (instances.size() == 1) return engine.alerts().find(instances.front());
  if (!instances.empty()) {
    instances.resize(std::min<std::size_t>(instances.size(), 10));
    throw std::runtime_error(
        fmt::format("{} has several alerts; name one, such as {}", name, fmt::join(instances, ", ")));
  }
  if (engine.rules().checks.contains(name)) return nullptr;
  for (const auto& [check, policy] : engine.rules().checks) {
    if (check_of(check) != own::check) known.push_back(check);
  }
  const auto guess = nearest(name, known);
  throw std::runtime_error(fmt::format("there is no alert \"{}\"{}", name,
                                       guess ? fmt::format("; did you mean \"{}\"?", *guess) : ""));
}

std::string describe_outcome(const ChannelOutcome& outcome) {
  const std::string why = outcome.why.empty() ? "" : " (" + outcome.why + ")";
  if (outcome.state == "delivered") return "was sent to " + outcome.channel;
  if (outcome.state == "waiting") return "is waiting for " + outcome.channel + why;
  if (outcome.state == "failed") return "failed on " + outcome.channel + why;
  if (outcome.state == "superseded") return "was not needed on " + outcome.channel + why;
  return "became a dead letter on " + outcome.channel + why;
}

std::string describe_event(const EventWithDeliveries& entry) {
  const Event& event = entry.event;
  if (event.type == EventType::acked || event.type == EventType::action)
    return fmt::format("At {}: {}", local_time(event.at), event.note);
  std::vector<std::string> outcomes;
  std::ranges::transform(outcomes_of(entry), std::back_inserter(outcomes), describe_outcome);
  if (event.suppressed_by) outcomes.push_back(fmt::format("was held by {}", name_of(*event.suppressed_by)));
  if (outcomes.empty()) {
    outcomes.emplace_back(event.type == EventType::recovered
                              ? "went to nobody: notify_recovery is off, or nobody was told of the firing"
                              : "went to nobody: no channel in `notify` takes its severity");
  }
  return fmt::format("The {} event of {} {}.", name_of(event.type), local_time(event.at),
                     fmt::join(outcomes, ", and "));
}

int why(const Invocation& invocation) {
  const Settings settings = invocation.settings();
  Database database = open_current(settings);
  const Time now = wall_time();
  const Engine engine(settings.rules, load_engine(database), now, false);
  const Alert* alert = find_alert(engine, invocation.value("ALERT"));
  const std::string key = alert != nullptr ? alert->key : invocation.value("ALERT");
  const Alert* check_failure = engine.alerts().find(std::string(own::failed_check) + key);
  const bool blind = check_failure != nullptr && check_failure->state.verdict == Verdict::failing;

  Explanation explanation{
      .observed = blind ? "The " + check_failure->finding->summary : "This check has reported nothing.",
      .reason = "It has no alert, so there is nothing to tell.",
      .next = "No message is due."};
  if (alert != nullptr) explanation = explain(engine, *alert, now);
  std::vector<std::string> sentences{explanation.observed + (explanation.observed.ends_with('.') ? "" : "."),
                                     explanation.reason};
  read_history(database, {.glob = key, .limit = events_shown, .exact = true},
               [&](const EventWithDeliveries& entry) { sentences.push_back(describe_event(entry)); });
  sentences.push_back(explanation.next);

  const std::string_view state = alert != nullptr ? alert->status() : blind ? "unknown" : "ok";
  if (invocation.has("--json")) {
    const auto suppression = alert != nullptr ? engine.suppression(*alert, now) : std::nullopt;
    print_json(
        {{"alert", key},
         {"state", state},
         {"held", suppression ? Json(suppression->kind) : Json()},
         {"reason", fmt::to_string(fmt::join(sentences, " "))},
         {"next_message", explanation.next_message ? Json(rfc3339(*explanation.next_message)) : Json()}});
    return 0;
  }
  print_line(fmt::format("{} is {}.", printable(key), coloured(state, colour_of(state))));
  for (const auto& sentence : sentences) print_line(printable(sentence));
  return 0;
}

}  // namespace

Subcommand why_command() {
  return {"why",
          "Say why an alert did or did not page, and when it next will",
          why,
          {{"ALERT", nullptr, "Its key, as in `status`", Parameter::required}, json_flag}};
}

}  // namespace barkonce::cli
