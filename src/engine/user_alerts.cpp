#include "barkonce/engine/user_alerts.hpp"

#include <fmt/format.h>

#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

constexpr Duration counted_for = 1h;
constexpr std::size_t longest_shown_name = 200;

bool failed_lately(const Alert& alert, Time now) {
  const Time last = alert.state.open() ? alert.observed_at : alert.state.recovered_at.value_or(Time{});
  return alert.source == Source::reported && last > now - counted_for;
}

std::string key_for_user(const Engine& engine, const std::string& user, const std::string& name) {
  const auto is_free = [&](const std::string& key) {
    const Alert* alert = engine.alerts().find(key);
    return !engine.rules().checks.contains(check_of(key)) && (alert == nullptr || user_of(*alert) == user);
  };
  std::string prefixed = fmt::format("{}:{}", user, name);
  const bool could_pose = check_of(name).find(':') != std::string_view::npos;
  if (!could_pose && engine.alerts().find(prefixed) == nullptr && is_free(name)) return name;
  if (is_free(prefixed)) return prefixed;
  throw std::runtime_error(fmt::format("the alert {} is not yours; report under another name", prefixed));
}

}  // namespace

std::string user_of(const Alert& alert) {
  return alert.source == Source::reported ? std::string(alert.finding->labels.get(user_label)) : "";
}

std::optional<Push> push_for_user(const Engine& engine, const std::string& user, const std::string& name,
                                  Observation observation, Time now) {
  Push push{.key = key_for_user(engine, user, name), .observation = std::move(observation)};
  const Alert* known = engine.alerts().find(push.key);
  // Readers must see who sent the report, and must not be given a stranger's command to run.
  Finding& finding = push.observation.finding;
  finding.headline =
      fmt::format("The job {} of the user {} failed", cut_bytes(name, longest_shown_name), user);
  finding.command.clear();
  finding.labels = {{user_label, user}};
  if (push.observation.verdict == Verdict::ok) return known != nullptr ? std::optional(push) : std::nullopt;
  if (known != nullptr && failed_lately(*known, now)) return push;

  std::size_t failing = 0;
  engine.alerts().each(
      [&](const Alert& alert) { failing += failed_lately(alert, now) && user_of(alert) == user ? 1 : 0; });
  if (failing < most_alerts_per_user) return push;
  push.key = user + ":(others)";
  push.deadline = now + counted_for;
  finding.headline = fmt::format("More than {} jobs of the user {} have failed", most_alerts_per_user, user);
  finding.summary = fmt::format("The latest is {}: {}", cut_bytes(name, longest_shown_name), finding.summary);
  finding.detail.clear();
  return push;
}

}  // namespace barkonce
