#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "barkonce/model/text.hpp"
#include "kinds.hpp"
#include "probe.hpp"
#include "unit_manager.hpp"

namespace barkonce {
namespace {

bool is_glob(const std::string& name) { return name.find_first_of("*?[") != std::string::npos; }

bool is_template(const std::string& name) { return name.find("@.") != std::string::npos; }

// As for systemctl, a name without a type is a service's.
std::string with_type(const std::string& name) {
  static const RE2 type(R"(\.(service|socket|target|device|mount|automount|swap|timer|path|slice|scope)$)");
  return RE2::PartialMatch(name, type) ? name : name + ".service";
}

void explain(const UnitExit& end, const Causes& causes, Finding& finding) {
  if (end.result.empty()) return;
  const bool killed = end.code == CLD_KILLED || end.code == CLD_DUMPED;
  const Exit exit{.status = killed ? 128 + end.status : end.status, .signal = killed ? end.status : 0};
  auto line = "result " + end.result;
  if (exit.status != 0) line = fmt::format("{}, {}", describe(exit), line);
  if (end.restarts > 0) line += ", after " + counted(end.restarts, "restart");
  finding.summary += ": " + line;
  const bool out_of_memory = end.result == "oom-kill";
  const auto diagnosis = end.result == "exit-code" ? causes.diagnose("", exit.status) : Diagnosis{};
  finding.cause = Cause{out_of_memory ? CauseClass::resource : diagnosis.cause.kind, line};
  if (!diagnosis.advice.empty()) finding.detail = fmt::format("{}. {}", finding.summary, diagnosis.advice);
}

class SystemdCheck final : public BlockingProbe {
 public:
  explicit SystemdCheck(const config::Section& section)
      : ignored_(section.texts("ignore")),
        user_(section.flag("user").value_or(false)),
        must_run_(section.flag("must_run")) {
    for (const auto& unit : section.texts("units")) {
      is_glob(unit) ? globs_.push_back(unit) : names_.push_back(with_type(unit));
      // systemd silently ignores a name that is not valid for a unit.
      if (!is_glob(unit) && (!RE2::FullMatch(unit, R"([\w:.@\\-]+)") || is_template(names_.back()))) {
        section.error("units",
                      fmt::format("\"{}\" is neither the name of a unit nor a glob", printable(unit)));
      }
    }
    if (!names_.empty() || !globs_.empty()) return;
    globs_ = {"*"};
    if (must_run_ == true)
      section.error("must_run", "needs units, since most units are not meant to run all the time");
  }

  bool has_instances() const override { return true; }

 private:
  CheckResult inspect(const Run& run) override {
    try {
      return inspect_units(UnitManager(user_, run.timeout), run);
    } catch (const std::runtime_error& error) {
      return {.blind =
                  fmt::format("cannot ask systemd{}: {}", user_ ? " --user" : "", printable(error.what()))};
    }
  }

  CheckResult inspect_units(const UnitManager& manager, const Run& run) const {
    CheckResult result;
    std::set<std::string> seen;
    const auto add = [&](const Unit& unit, bool by_name) {
      const auto ignores = [&](const auto& glob) {
        return glob_match(glob, unit.name) || with_type(glob) == unit.name;
      };
      if (!seen.insert(unit.name).second || std::ranges::any_of(ignored_, ignores)) return;
      const bool open = std::ranges::count(run.open, unit.name) > 0;
      Observation observation = evaluate(manager, unit, by_name, open);
      // Hundreds of healthy units would bury the rest of `status`.
      if (by_name || open || observation.verdict != Verdict::ok)
        result.observations.push_back(std::move(observation));
    };
    for (const auto& unit : manager.named(names_)) add(unit, true);
    for (const auto& unit : manager.matching(globs_)) add(unit, false);
    if (must_run_ != true) return result;
    // systemd unloads a stopped unit that nothing refers to, and a glob then finds only its file.
    auto unloaded = manager.files_matching(globs_);
    std::ranges::copy_if(run.open, std::back_inserter(unloaded), [&](const auto& name) {
      return std::ranges::any_of(globs_, [&](const auto& glob) { return glob_match(glob, name); });
    });
    std::erase_if(unloaded, [&](const auto& name) { return seen.contains(name) || is_template(name); });
    for (const auto& unit : manager.named(unloaded)) add(unit, false);
    return result;
  }

  Observation evaluate(const UnitManager& manager, const Unit& unit, bool by_name, bool open) const {
    Finding finding{
        .summary = fmt::format("{} is {} ({})", unit.name, unit.active, unit.sub),
        .command = fmt::format("journalctl {}-u {} -n 50", user_ ? "--user " : "", shell_word(unit.name))};
    bool failing = true;
    if (unit.active == "failed") {
      finding.headline = finding.summary = unit.name + " has failed";
      explain(manager.last_exit(unit), causes_, finding);
    } else if (unit.active == "inactive" && unit.load == "not-found") {
      failing = by_name;
      finding.headline = finding.summary = unit.name + " does not exist";
    } else if (unit.active == "inactive") {
      failing = must_run_.value_or(by_name);
      finding.headline = unit.name + " is not running";
    } else {
      // A unit that is starting or stopping has neither failed nor recovered yet.
      failing = open && unit.active != "active" && unit.active != "reloading";
    }
    return observed(failing ? Level::critical : Level::ok, finding, unit.name);
  }

  std::vector<std::string> names_;
  std::vector<std::string> globs_;
  std::vector<std::string> ignored_;
  bool user_;
  std::optional<bool> must_run_;
};

}  // namespace

checks::CheckPtr checks::systemd(const config::Section& section) {
  return std::make_shared<SystemdCheck>(section);
}

}  // namespace barkonce
