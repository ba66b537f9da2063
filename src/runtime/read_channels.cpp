#include <algorithm>

#include "barkonce/model/digest.hpp"
#include "reading.hpp"

namespace barkonce {
namespace {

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
  return destination;
}

}  // namespace

std::vector<Destination> read_channels(const config::Section& root) {
  const auto sections = root.table("channel").children();
  if (sections.empty())
    return {{.name = "console", .channel = make_console(), .settings = "-", .credential = "-"}};

  std::vector<Destination> destinations;
  std::vector<std::string> names;
  std::multimap<std::string, std::string> fallbacks;
  for (const auto& section : sections) {
    const Destination& destination = destinations.emplace_back(read_channel(section));
    names.push_back(destination.name);
    if (!destination.policy.fallback.empty())
      fallbacks.emplace(destination.name, destination.policy.fallback);
  }
  for (const auto& section : sections) {
    const auto fallback = fallbacks.find(section.name());
    if (fallback == fallbacks.end() || !expect_name(section, "fallback", fallback->second, names, "channel"))
      continue;
    if (const auto cycle = cycle_through(section.name(), fallbacks); !cycle.empty()) {
      section.error("fallback", "makes a cycle: " + cycle);
    }
  }
  return destinations;
}

}  // namespace barkonce
