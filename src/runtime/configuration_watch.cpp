#include "barkonce/runtime/configuration_watch.hpp"

#include <algorithm>

#include "own_findings.hpp"

namespace barkonce {
namespace {

constexpr Duration between_looks = 5s;
constexpr Duration second_look = 2s;

bool watches_something(const Settings& settings) { return !settings.checks.empty() || settings.listen; }

std::optional<Finding> problem_of(Settings saved, const Settings& running) {
  // A file that was cut short can be valid.
  if (saved.problems.empty() && watches_something(running) && !watches_something(saved))
    saved.problems = {saved.file + ": it has no checks any more, so barkonce would watch nothing"};
  return saved.problems.empty() ? std::nullopt : std::optional(faulty_configuration(saved, false));
}

}  // namespace

ConfigurationWatch::ConfigurationWatch(Runtime& runtime, Task corrected)
    : runtime_(runtime), corrected_(std::move(corrected)), inputs_(runtime.settings().inputs) {
  look_after(between_looks);
}

void ConfigurationWatch::saw(const Settings& saved) {
  inputs_ = saved.inputs;
  problem_ = problem_of(saved, runtime_.settings());
  suspected_.reset();
  judge();
  look_after(between_looks);
}

void ConfigurationWatch::look_after(Duration wait) {
  next_look_ = runtime_.world().loop().after(wait, [this] { look(); });
}

void ConfigurationWatch::look() {
  const auto saved = std::make_shared<std::optional<Settings>>();
  const auto read_if_changed = [saved, inputs = inputs_, file = runtime_.settings().file] {
    const auto changed = [](const auto& input) { return config::version_of(input.first) != input.second; };
    try {
      if (std::ranges::any_of(inputs, changed)) *saved = load_settings_to_watch(file);
    } catch (const std::exception& error) {
      *saved = {.file = file, .problems = {error.what()}, .inputs = inputs};
    }
  };
  // A reload in the meantime replaces the timer, and has newer news.
  runtime_.world().loop().offload(read_if_changed, [this, saved, timer = std::weak_ptr(next_look_)] {
    if (timer.expired() || runtime_.leaving()) return;
    if (*saved) {
      inputs_ = (*saved)->inputs;
      suspected_ = problem_of(**saved, runtime_.settings());
      if (!suspected_) problem_.reset();
    } else if (suspected_) {
      problem_ = std::exchange(suspected_, std::nullopt);
    }
    judge();
    look_after(suspected_ ? second_look : between_looks);
    if (*saved && !suspected_ && !runtime_.settings().problems.empty()) corrected_();
  });
}

void ConfigurationWatch::judge() {
  const Settings& running = runtime_.settings();
  runtime_.core().judge_self(std::string(own::configuration),
                             running.problems.empty() ? problem_ : faulty_configuration(running, true),
                             runtime_.now());
  runtime_.changed();
}

}  // namespace barkonce
