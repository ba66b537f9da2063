#include <algorithm>

#include "barkonce/model/crypto.hpp"
#include "reading.hpp"

namespace barkonce {
namespace {

constexpr auto optional_channel_keys = std::to_array<std::string_view>(
    {"allowed_users", "at_most_once", "breaker", "buttons", "digest", "fallback", "give_up_after",
     "min_severity", "resend", "retry", "template", "timeout", "topic"});

std::string hashed(std::string_view text) { return hex(sha256(text).substr(0, 8)); }

ChannelPolicy read_policy(const config::Section& section) {
  ChannelPolicy policy;
  policy.fallback = section.text("fallback").value_or("");
  policy.timeout = section.duration("timeout", 1ms).value_or(policy.timeout);
  policy.give_up_after = section.duration("give_up_after", 1ms).value_or(policy.give_up_after);
  policy.digest = section.duration("digest").value_or(policy.digest);
  policy.at_most_once = section.flag("at_most_once").value_or(policy.at_most_once);
  policy.min_severity = section.choice<Severity>("min_severity").value_or(policy.min_severity);

  const auto retry = section.table("retry");
  policy.retry.attempts =
      static_cast<int>(retry.integer("attempts", 1, 1000).value_or(policy.retry.attempts));
  policy.retry.base = retry.duration("base", 1ms).value_or(policy.retry.base);
  policy.retry.max = retry.duration("max", 1ms).value_or(std::max(policy.retry.max, policy.retry.base));

  const auto breaker = section.table("breaker");
  policy.breaker.failures =
      static_cast<int>(breaker.integer("failures", 1).value_or(policy.breaker.failures));
  policy.breaker.cooldown = breaker.duration("cooldown", 1ms).value_or(policy.breaker.cooldown);
  policy.breaker.max_cooldown = breaker.duration("max_cooldown", 1ms)
                                    .value_or(std::max(policy.breaker.max_cooldown, policy.breaker.cooldown));
  return policy;
}

Destination read_channel(const config::Section& section) {
  Destination destination{.name = section.name(), .channel = make_channel(section)};
  destination.settings = hashed(section.fingerprint());
  destination.has_secrets = section.complete();
  destination.policy = read_policy(section);
  if (destination.channel) destination.credential = hashed(destination.channel->credential());
  if (!is_usable(section, optional_channel_keys)) destination.disable();
  if (!destination.channel) destination.channel = make_console();  // A placeholder, which never sends.
  // The mistake may be in who is allowed to press the buttons.
  destination.takes_commands = section.errors().empty() && destination.channel->inbox() != nullptr;
  return destination;
}

}  // namespace

void read_channels(const config::Section& root, Settings& settings) {
  const auto sections = root.table("channel").children();
  auto& destinations = settings.destinations;
  if (sections.empty())
    destinations = {{.name = "console", .channel = make_console(), .settings = "-", .credential = "-"}};

  std::vector<std::string> names;
  std::multimap<std::string, std::string> fallbacks;
  for (const auto& section : sections) {
    const Destination& destination = destinations.emplace_back(read_channel(section));
    names.push_back(destination.name);
    if (destination.disabled) settings.disabled.push_back("channel " + destination.name);
    if (!destination.policy.fallback.empty())
      fallbacks.emplace(destination.name, destination.policy.fallback);
  }
  for (std::size_t i = 0; i < sections.size(); ++i) {
    std::string& fallback = destinations[i].policy.fallback;
    if (fallback.empty()) continue;
    const auto cycle = cycle_through(names[i], fallbacks);
    if (!cycle.empty()) sections[i].error("fallback", "makes a cycle: " + cycle);
    if (!cycle.empty() || !expect_name(sections[i], "fallback", fallback, names, "channel")) fallback.clear();
  }
}

}  // namespace barkonce
