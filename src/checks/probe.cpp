#include "probe.hpp"

#include <fmt/format.h>

namespace barkonce {
namespace {

void apply_user_rules(Finding& finding, const Causes& causes) {
  const auto line = finding.cause.value_or(Cause{}).line;
  auto own = line.empty() ? std::nullopt : causes.by_user_rule(line);
  if (!own) own = causes.by_user_rule(finding.summary);
  if (!own) return;
  finding.cause = Cause{own->cause.kind, line.empty() ? own->cause.line : line};
  if (own->advice.empty()) {
    finding.detail.clear();  // It holds the advice for another cause.
  } else if (!finding.detail.ends_with(own->advice)) {
    finding.detail = fmt::format("{}. {}", finding.summary, own->advice);
  }
}

}  // namespace

void Probe::run(IoServices& io, const Run& run, Done done) {
  probe(io, run, [this, done = std::move(done)](CheckResult result) {
    for (auto& observation : result.observations) {
      if (observation.verdict == Verdict::failing) apply_user_rules(observation.finding, causes_);
    }
    if (auto checkpoint = thresholds_.take_checkpoint()) result.checkpoint = std::move(checkpoint);
    done(std::move(result));
  });
}

void Probe::offload(IoServices& io, std::function<CheckResult()> work, Done done) {
  auto result = std::make_shared<CheckResult>();
  io.loop().offload(
      [alive = shared_from_this(), result, work = std::move(work)] { *result = work(); },
      [alive = shared_from_this(), result, done = std::move(done)] { done(std::move(*result)); });
}

Observation observed(Level level, Finding finding, std::string instance) {
  if (level == Level::ok) finding = {.summary = std::move(finding.summary)};
  return {.instance = std::move(instance),
          .verdict = level == Level::ok ? Verdict::ok : Verdict::failing,
          .finding = std::move(finding),
          .severity = level == Level::warning ? std::optional(Severity::warning) : std::nullopt};
}

CheckResult result_of(Level level, Finding finding) {
  return {.observations = {observed(level, std::move(finding))}};
}

CheckResult connection_failure(const Reply& reply, const std::string& target) {
  if (reply.fault == Reply::Fault::ours) return {.blind = reply.error};
  const auto kind = reply.fault == Reply::Fault::certificate ? CauseClass::permanent : CauseClass::transient;
  return result_of(Level::critical,
                   {.summary = target + ": " + reply.error, .cause = Cause{kind, reply.error}});
}

std::unique_ptr<const RE2> read_pattern(const config::Section& section, std::string_view key) {
  const auto text = section.text(key);
  if (!text) return nullptr;
  auto pattern = std::make_unique<const RE2>(*text, RE2::Quiet);
  if (pattern->ok()) return pattern;
  section.error(key, "is not a valid RE2 pattern: " + pattern->error());
  return nullptr;
}

}  // namespace barkonce
