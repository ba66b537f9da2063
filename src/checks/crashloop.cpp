#include <algorithm>

#include "barkonce/checks/log_check.hpp"
#include "barkonce/logs/outputs.hpp"
#include "kinds.hpp"

namespace barkonce {
namespace {

constexpr std::int64_t most_restarts = 1000;  // The time of each is kept.

class CrashLoop : public LogCheck {
 public:
  CrashLoop(LogSources sources, LoopSettings settings)
      : LogCheck(std::move(sources)), settings_(std::move(settings)) {}

  std::string_view kind() const override { return "crashloop"; }
  bool has_instances() const override { return true; }

  std::unique_ptr<Detector> detector() const override {
    auto settings = settings_;
    settings.causes = causes();
    return detect_loops(std::move(settings));
  }

 private:
  LoopSettings settings_;
};

}  // namespace

std::shared_ptr<LogCheck> plain_crashloop_check() {
  return std::make_shared<CrashLoop>(LogSources{}, LoopSettings{.output = logs::Outputs({})});
}

checks::Made checks::crashloop(const config::Section& section) {
  LoopSettings settings{.services = section.texts("services")};
  settings.restarts = section.integer("restarts", 1, most_restarts).value_or(settings.restarts);
  settings.window = section.duration("window", 1ms).value_or(settings.window);
  // Someone who tolerates 20 restarts in ten minutes does not want to hear of 10 in six hours.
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
  settings.output = logs::Outputs(std::move(outputs));

  auto sources = read_log_sources(section);
  // A service that floods the journal hides no restart, unless its supervisor shares its allowance.
  if (settings.restart_pattern.empty()) {
    sources.vital_units = {"init.scope", "user@*", "supervisor*", "pm2*", "kubelet*", "k3s*"};
    if (!sources.docker) sources.vital_units.emplace_back("docker.service");
  }
  if (sources.docker) {
    sources.docker->events = true;
    sources.docker->output = !settings.restart_pattern.empty();
  }
  return std::make_shared<CrashLoop>(std::move(sources), std::move(settings));
}

}  // namespace barkonce
