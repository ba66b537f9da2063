#include <algorithm>

#include "barkonce/checks/log_check.hpp"
#include "barkonce/logs/outputs.hpp"
#include "kinds.hpp"

namespace barkonce {
namespace {

constexpr std::int64_t most_restarts = 1000;  // The time of each restart is kept.

std::shared_ptr<LogCheck> make_crashloop(LogSources sources, const LoopSettings& settings) {
  const auto make_detector = [settings](const Causes& causes) { return detect_loops(settings, causes); };
  return std::make_shared<LogCheck>("crashloop", std::move(sources), true, make_detector);
}

}  // namespace

std::shared_ptr<LogCheck> plain_crashloop_check() {
  return make_crashloop({}, {.output = logs::ServiceOutputReader({})});
}

checks::CheckPtr checks::crashloop(const config::Section& section) {
  LoopSettings settings{.services = section.texts("services")};
  settings.restarts = section.integer("restarts", 1, most_restarts).value_or(settings.restarts);
  settings.window = section.duration("window", 1ms).value_or(settings.window);
  // A user who tolerates 20 restarts in ten minutes does not want an alert for 10 in six hours.
  settings.slow_restarts = section.integer("slow_restarts", 1, most_restarts)
                               .value_or(std::max(settings.slow_restarts, settings.restarts));
  settings.slow_window = section.duration("slow_window", 1ms).value_or(settings.slow_window);
  settings.fatal_exits = section.integers("fatal_exits");
  if (std::ranges::any_of(settings.fatal_exits, [](auto status) { return status < 1 || status > 255; }))
    section.error("fatal_exits", "must be exit statuses, from 1 to 255");
  for (const auto& pattern : read_patterns(section, "restart_pattern")) {
    if (!settings.restart_pattern.empty())
      section.error("restart_pattern", "takes one pattern; join several with |");
    settings.restart_pattern = pattern;
  }
  auto outputs = section.pairs("output");
  for (auto& [service, path] : outputs) path = section.resolve(path);
  settings.output = logs::ServiceOutputReader(std::move(outputs));

  auto sources = read_log_sources(section);
  // journald's rate limit can hide a restart only if it drops the lines of a supervisor's own unit.
  if (settings.restart_pattern.empty()) {
    sources.vital_units = {"init.scope", "user@*", "supervisor*", "pm2*", "kubelet*", "k3s*"};
    if (!sources.docker) sources.vital_units.emplace_back("docker.service");
  }
  if (sources.docker) {
    sources.docker->events = true;
    sources.docker->output = !settings.restart_pattern.empty();
  }
  return make_crashloop(std::move(sources), settings);
}

}  // namespace barkonce
