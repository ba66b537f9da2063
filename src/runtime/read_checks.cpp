#include <algorithm>

#include "barkonce/checks/log_check.hpp"
#include "barkonce/model/text.hpp"
#include "reading.hpp"

namespace barkonce {
namespace {

using config::Section;

constexpr auto optional_check_keys = std::to_array<std::string_view>(
    {"depends_on", "escalate", "every", "fire_after", "flap_window", "labels", "notify", "notify_recovery",
     "on_permanent", "recover_after", "repeat", "resume", "resume_after", "severity", "timeout",
     "unknown_after", "user"});

struct Names {
  std::vector<std::string> channels;
  std::vector<std::string> checks;
};

std::vector<std::string> read_notify(const Section& section, const Names& names) {
  auto channels = section.texts("notify");
  for (const auto& channel : channels) expect_name(section, "notify", channel, names.channels, "channel");
  return channels;
}

std::vector<EscalationStep> read_escalation(const Section& section, const Names& names) {
  std::vector<EscalationStep> steps;
  for (const Section& step : section.tables("escalate")) {
    step.require("after");
    step.require("notify");
    auto channels = read_notify(step, names);
    if (const auto after = step.duration("after")) steps.push_back({*after, std::move(channels)});
  }
  std::ranges::stable_sort(steps, {}, &EscalationStep::after);
  return steps;
}

// `policy` supplies the defaults for the keys that the section lacks.
Policy read_policy(const Section& section, Policy policy, const Names& names) {
  policy.fire_after = section.duration("fire_after").value_or(policy.fire_after);
  policy.recover_after = section.duration("recover_after").value_or(policy.recover_after);
  policy.unknown_after = section.duration("unknown_after").value_or(policy.unknown_after);
  policy.flap_window = section.duration("flap_window").value_or(policy.flap_window);
  policy.severity = section.choice<Severity>("severity").value_or(policy.severity);
  policy.notify_recovery = section.flag("notify_recovery").value_or(policy.notify_recovery);
  if (section.type("repeat") == Section::Type::text && lower(trim(*section.text("repeat"))) == "never") {
    policy.repeat.reset();
  } else if (const auto repeat = section.duration("repeat", 100ms)) {
    policy.repeat = repeat;
  }
  // An empty list means nobody, which a value of the wrong type must not come to mean.
  if (auto channels = read_notify(section, names);
      !channels.empty() || section.type("notify") == Section::Type::list)
    policy.notify = std::move(channels);
  if (section.has("escalate")) policy.escalate = read_escalation(section, names);
  if (section.has("depends_on")) policy.depends_on = section.texts("depends_on");
  for (const auto& parent : section.texts("depends_on")) {
    expect_name(section, "depends_on", std::string(check_of(parent)), names.checks, "check");
  }
  Labels labels;
  labels.add_all(section.pairs("labels"));
  labels.add_all(policy.labels);  // A section's own labels win over those of [defaults].
  policy.labels = std::move(labels);
  return policy;
}

CheckSettings read_timing(const Section& section, CheckSettings settings) {
  settings.every = section.duration("every", 100ms).value_or(settings.every);
  settings.timeout = section.duration("timeout", 1ms).value_or(settings.timeout);
  return settings;
}

std::optional<StopPolicy> read_stop_policy(const Section& section) {
  const auto read = [&](const char* key) {
    if (section.type(key) == Section::Type::text)
      section.error(key, "must be a list of arguments, since it runs without a shell");
    auto command = section.command(key);
    if (command) command->timeout = 2min;  // systemd gives a service 90 s to stop.
    return command;
  };
  const auto stop = read("on_permanent");
  StopPolicy policy{.stop = stop.value_or(Command{}), .resume = read("resume")};
  policy.resume_after = section.duration("resume_after", 100ms).value_or(policy.resume_after);
  if (stop && section.texts("services").empty())
    section.error("on_permanent", "needs `services`: the ones that it may stop");
  if (policy.resume && !stop) section.error("resume", "needs `on_permanent`");
  return stop ? std::optional(policy) : std::nullopt;
}

// Every channel that is not a fallback or an escalation target.
std::vector<std::string> find_default_channels(const Section& root, const Settings& settings,
                                               const Names& names) {
  std::set<std::string> later;
  auto sections = root.table("check").children();
  sections.push_back(root.table("defaults"));
  for (const Section& section : sections) {
    for (const auto& step : read_escalation(section, names))
      later.insert(step.notify.begin(), step.notify.end());
  }
  auto primary = names.channels;
  for (const Destination& each : settings.destinations) std::erase(primary, each.policy.fallback);
  auto first = primary;
  std::erase_if(first, [&](const std::string& name) { return later.contains(name); });
  return first.empty() ? primary : first;
}

// A parent that does not run, or that waits for its own child, would suppress its dependants for ever.
void check_dependencies(const std::vector<Section>& sections, RuleSet& rules) {
  std::multimap<std::string, std::string> parents;
  for (const Section& section : sections) {
    for (const auto& parent : rules.policy(section.name()).depends_on)
      parents.emplace(section.name(), check_of(parent));
  }
  std::set<std::string, std::less<>> in_cycles;
  for (const Section& section : sections) {
    const auto cycle = cycle_through(section.name(), parents);
    if (cycle.empty()) continue;
    section.error("depends_on", "makes a cycle: " + cycle);
    in_cycles.insert(section.name());
  }
  const auto unusable = [&](const std::string& parent) {
    return in_cycles.contains(check_of(parent)) || !rules.checks.contains(check_of(parent));
  };
  std::erase_if(rules.pushed.depends_on, unusable);
  for (auto& [name, policy] : rules.checks) std::erase_if(policy.depends_on, unusable);
}

// Whether one of these channels, or of their fallbacks, works.
bool reaches_someone(const std::vector<std::string>& channels, const std::vector<Destination>& all) {
  const auto named = [&](const std::string& name) {
    return std::ranges::find(all, name, &Destination::name);
  };
  return std::ranges::any_of(channels, [&](const std::string& name) {
    auto next = named(name);
    while (next != all.end() && next->disabled) next = named(next->policy.fallback);
    return next != all.end();
  });
}

// An alert whose own channels are all misspelt or disabled goes to the default channels, or else to all.
void reroute(Settings& settings, const std::vector<std::string>& default_channels, const Names& names) {
  const auto& substitutes =
      reaches_someone(default_channels, settings.destinations) ? default_channels : names.channels;
  const auto add_substitutes = [&](std::vector<std::string>& channels) {
    if (!channels.empty() && !reaches_someone(channels, settings.destinations))
      channels.insert(channels.end(), substitutes.begin(), substitutes.end());
  };
  const auto reroute_policy = [&](Policy& policy) {
    add_substitutes(policy.notify);
    for (EscalationStep& step : policy.escalate) add_substitutes(step.notify);
  };
  reroute_policy(settings.rules.pushed);
  reroute_policy(settings.rules.own);
  reroute_policy(settings.rules.hosts);
  for (auto& [name, policy] : settings.rules.checks) reroute_policy(policy);
}

void read_check(const Section& section, CheckSettings check, Policy inherited, const Names& names,
                Settings& settings) {
  check.name = section.name();
  if (check.name.empty() || check.name == own::check || check.name.find('/') != std::string::npos ||
      printable(check.name) != check.name) {
    section.error("",
                  R"(a check's name cannot be empty or "barkonce", or hold a "/" or a control character)");
  }
  check.check = make_check(section);
  check.fingerprint = section.fingerprint();
  check.kind = lower(trim(section.text("kind").value_or("")));

  // The checks that everything depends on do not depend on themselves, or on each other.
  if (std::ranges::count(inherited.depends_on, check.name, check_of) > 0) inherited.depends_on.clear();
  if (!check.check) inherited.recover_after = 0s;
  Policy policy = read_policy(section, std::move(inherited), names);
  policy.polled = check.check != nullptr;
  if (policy.polled) check = read_timing(section, check);
  const auto stop = check.kind == "crashloop" ? read_stop_policy(section) : std::nullopt;
  const auto user = !check.check || check.check->takes_pings() ? section.text("user") : std::nullopt;
  if (!is_usable(section, optional_check_keys)) return settings.disabled.push_back("check " + check.name);

  if (user) settings.users_of_checks[check.name] = *user;
  settings.rules.checks[check.name] = policy;
  if (!policy.polled) return;
  // A section with any error must not stop services.
  if (section.errors().empty()) settings.rules.checks[check.name].on_permanent = stop;
  Policy& check_failure = settings.rules.checks[std::string(own::failed_check) + check.name] = policy;
  check_failure.fire_after = policy.unknown_after;
  if (dynamic_cast<const LogCheck*>(check.check.get()) != nullptr) {
    settings.rules.checks[std::string(own::gap) + check.name] = {
        .recover_after = 0s, .severity = policy.severity, .notify = policy.notify, .labels = policy.labels};
  }
  settings.checks.push_back(std::move(check));
}

}  // namespace

void read_checks(const Section& root, Settings& settings) {
  const auto sections = root.table("check").children();
  Names names;
  std::ranges::transform(settings.destinations, std::back_inserter(names.channels), &Destination::name);
  std::ranges::transform(sections, std::back_inserter(names.checks), &Section::name);

  const Section defaults = root.table("defaults");
  const auto default_channels = find_default_channels(root, settings, names);
  const Policy policy = read_policy(defaults, {.notify = default_channels}, names);
  const CheckSettings timing = read_timing(defaults, {});
  RuleSet& rules = settings.rules;
  rules.pushed = policy;
  rules.pushed.recover_after = 0s;
  rules.own = rules.pushed;
  rules.own.fire_after = 0s;
  // Defaults that notify nobody are meant for the checks. barkonce's own failures must still reach someone.
  if (rules.own.notify.empty()) rules.own.notify = default_channels;
  rules.own.depends_on.clear();
  rules.own.escalate.clear();
  rules.hosts = rules.own;
  if (rules.own.repeat) rules.own.repeat = std::max<Duration>(*rules.own.repeat, 1h);

  for (const Section& section : sections) read_check(section, timing, policy, names, settings);
  check_dependencies(sections, rules);
  reroute(settings, default_channels, names);
}

}  // namespace barkonce
