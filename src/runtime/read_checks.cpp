#include <algorithm>

#include "barkonce/checks/log_check.hpp"
#include "barkonce/model/text.hpp"
#include "reading.hpp"

namespace barkonce {
namespace {

using config::Section;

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
    steps.push_back({step.duration("after").value_or(0s), read_notify(step, names)});
  }
  std::ranges::stable_sort(steps, {}, &EscalationStep::after);
  return steps;
}

// `policy` comes with what holds where the section is silent.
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
  if (section.has("notify")) policy.notify = read_notify(section, names);
  if (section.has("escalate")) policy.escalate = read_escalation(section, names);
  if (section.has("depends_on")) policy.depends_on = section.texts("depends_on");
  for (const auto& parent : section.texts("depends_on")) {
    expect_name(section, "depends_on", std::string(check_of(parent)), names.checks, "check");
  }
  for (auto& label : section.pairs("labels")) {
    std::erase_if(policy.labels, [&](const auto& inherited) { return inherited.first == label.first; });
    policy.labels.push_back(std::move(label));
  }
  return policy;
}

CheckSettings read_pace(const Section& section, CheckSettings settings) {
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
std::vector<std::string> first_channels(const Section& root, const Settings& settings, const Names& names) {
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

void check_dependencies(const std::vector<Section>& sections, const Rulebook& rules) {
  std::multimap<std::string, std::string> parents;
  for (const Section& section : sections) {
    for (const auto& parent : rules.policy(section.name()).depends_on)
      parents.emplace(section.name(), check_of(parent));
  }
  for (const Section& section : sections) {
    if (const auto cycle = cycle_through(section.name(), parents); !cycle.empty())
      section.error("depends_on", "makes a cycle: " + cycle);
  }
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
  Policy& policy = settings.rules.checks[check.name] = read_policy(section, std::move(inherited), names);
  if (!check.check) return;

  policy.polled = true;
  Policy& blindness = settings.rules.checks[std::string(own::blind_check) + check.name] = policy;
  blindness.fire_after = policy.unknown_after;
  if (dynamic_cast<const LogCheck*>(check.check.get()) != nullptr) {
    settings.rules.checks[std::string(own::gap) + check.name] = {
        .recover_after = 0s, .severity = policy.severity, .notify = policy.notify, .labels = policy.labels};
  }
  if (check.kind == "crashloop") policy.on_permanent = read_stop_policy(section);
  settings.checks.push_back(read_pace(section, std::move(check)));
}

}  // namespace

void read_checks(const Section& root, Settings& settings) {
  const auto sections = root.table("check").children();
  Names names;
  std::ranges::transform(settings.destinations, std::back_inserter(names.channels), &Destination::name);
  std::ranges::transform(sections, std::back_inserter(names.checks), &Section::name);

  const Section defaults = root.table("defaults");
  const Policy policy = read_policy(defaults, {.notify = first_channels(root, settings, names)}, names);
  const CheckSettings pace = read_pace(defaults, {});
  Rulebook& rules = settings.rules;
  rules.pushed = policy;
  rules.pushed.recover_after = 0s;
  rules.own = rules.pushed;
  rules.own.fire_after = 0s;
  rules.own.depends_on.clear();
  rules.own.escalate.clear();

  for (const Section& section : sections) read_check(section, pace, policy, names, settings);
  check_dependencies(sections, rules);
}

}  // namespace barkonce
