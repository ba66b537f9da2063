#include "probe.hpp"

#include <fmt/format.h>

namespace barkonce {
namespace {

void overrule(Finding& finding, const Causes& causes) {
  const auto line = finding.cause.value_or(Cause{}).line;
  auto own = line.empty() ? std::nullopt : causes.by_own_rule(line);
  if (!own) own = causes.by_own_rule(finding.summary);
  if (!own) return;
  finding.cause = Cause{own->cause.kind, line.empty() ? own->cause.line : line};
  if (own->advice.empty()) {
    finding.detail.clear();  // It holds the advice for another cause.
  } else if (!finding.detail.ends_with(own->advice)) {
    finding.detail = fmt::format("{}. {}", finding.summary, own->advice);
  }
}

}  // namespace

void Probe::run(World& world, const Run& run, Done done) {
  probe(world, run, [this, done = std::move(done)](CheckResult report) {
    for (auto& observation : report.observations) {
      if (observation.verdict == Verdict::failing) overrule(observation.finding, causes_);
    }
    done(levels_.remembered_in(std::move(report)));
  });
}

void Probe::offload(World& world, std::function<CheckResult()> work, Done done) {
  auto report = std::make_shared<CheckResult>();
  world.loop().offload(
      [alive = shared_from_this(), report, work = std::move(work)] { *report = work(); },
      [alive = shared_from_this(), report, done = std::move(done)] { done(std::move(*report)); });
}

}  // namespace barkonce
