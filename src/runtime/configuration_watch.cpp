#include "configuration_watch.hpp"

#include <algorithm>

#include "own_findings.hpp"

namespace barkonce {
namespace {

constexpr Duration poll_interval = 5s;
constexpr Duration confirmation_delay = 2s;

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
  poll_after(poll_interval);
}

void ConfigurationWatch::files_read(const Settings& saved) {
  inputs_ = saved.inputs;
  problem_ = problem_of(saved, runtime_.settings());
  unconfirmed_.reset();
  update_alert();
  poll_after(poll_interval);
}

void ConfigurationWatch::poll_after(Duration wait) {
  next_poll_ = runtime_.loop().after(wait, [this] { poll(); });
}

void ConfigurationWatch::poll() {
  const auto saved = std::make_shared<std::optional<Settings>>();
  const auto read_if_changed = [saved, inputs = inputs_, file = runtime_.settings().file] {
    const auto changed = [](const auto& input) { return config::version_of(input.first) != input.second; };
    try {
      if (std::ranges::any_of(inputs, changed)) *saved = load_settings_to_watch(file);
    } catch (const std::exception& error) {
      *saved = {.file = file, .problems = {error.what()}, .inputs = inputs};
    }
  };
  // A reload in the meantime replaces the timer, and has read newer files.
  runtime_.loop().offload(read_if_changed, [this, saved, timer = std::weak_ptr(next_poll_)] {
    if (timer.expired() || runtime_.stopping()) return;
    if (*saved) {
      inputs_ = (*saved)->inputs;
      unconfirmed_ = problem_of(**saved, runtime_.settings());
      if (!unconfirmed_) problem_.reset();
    } else if (unconfirmed_) {
      problem_ = std::exchange(unconfirmed_, std::nullopt);
    }
    update_alert();
    poll_after(unconfirmed_ ? confirmation_delay : poll_interval);
    if (*saved && !unconfirmed_ && !runtime_.settings().problems.empty()) corrected_();
  });
}

void ConfigurationWatch::update_alert() {
  const Settings& running = runtime_.settings();
  runtime_.core().set_own_alert(std::string(own::configuration),
                                running.problems.empty() ? problem_ : faulty_configuration(running, true),
                                runtime_.now());
  runtime_.changed();
}

}  // namespace barkonce
