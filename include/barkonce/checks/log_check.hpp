#pragma once

#include <set>

#include "barkonce/checks/check.hpp"
#include "barkonce/detect/detector.hpp"
#include "barkonce/logs/source.hpp"

namespace barkonce {

// Where a check's lines come from.
struct LogSources {
  std::vector<std::string> files;
  std::optional<std::string> journal;  // A folder, or empty for the machine's own.
  std::optional<logs::DockerSettings> docker;
  std::vector<std::string> vital_units{"*"};  // Globs of the units whose dropped lines count as a gap.

  std::vector<Problem> diagnose() const;  // Finds the sources that are missing or may not be read.
};

LogSources read_log_sources(const config::Section& section);

// Patterns that are not valid are recorded in `section` and left out.
std::vector<std::string> read_patterns(const config::Section& section, std::string_view key);

class LogReader;

// A check that follows logs and passes their lines to a detector. It schedules reads on the loop, and a
// LogReader does each of them on a worker thread.
class LogCheck final : public Check {
 public:
  using MakeDetector = std::function<std::unique_ptr<Detector>(const Causes&)>;

  // `kind` must be a string literal. It is also the detector's key in the checkpoint.
  LogCheck(std::string_view kind, LogSources sources, bool has_instances, MakeDetector make_detector)
      : kind_(kind),
        sources_(std::move(sources)),
        has_instances_(has_instances),
        make_detector_(std::move(make_detector)) {}

  std::unique_ptr<Detector> detector() const { return make_detector_(causes_); }  // Any thread may call it.
  std::string_view kind() const { return kind_; }
  const LogSources& sources() const { return sources_; }

  void explain_with(const Causes& causes) override { causes_ = causes; }
  void start(const Start& start) override;
  void stop() override;
  void run(IoServices& io, const Run& run, Done done) override;
  bool forget(const std::string& instance) override;
  std::optional<std::string> checkpoint(const std::string& stored) override;
  void clock_stepped(Duration step) override;
  bool has_instances() const override { return has_instances_; }
  std::vector<Problem> diagnose() const override { return sources_.diagnose(); }

 private:
  CheckResult finish_read(Loop& loop);
  void watch(Loop& loop);
  void on_activity(Loop& loop);

  std::string_view kind_;
  LogSources sources_;
  bool has_instances_;
  MakeDetector make_detector_;
  Causes causes_;
  std::shared_ptr<LogReader> reader_;
  bool reading_ = false;  // It stays set while a backlog is read in several runs.

  // The reader may be busy, so closed alerts and clock steps are kept here until its next read.
  std::set<std::string> closed_;
  Duration closed_at_{};  // On the steady clock.
  Duration step_{};

  Task wake_;
  std::vector<Loop::Handle> waits_;
  Duration throttled_until_{};  // On the steady clock. Each read moves it forward; see `on_activity`.
};

// Returns a check with default settings and no source, for `replay` without a configuration.
std::shared_ptr<LogCheck> plain_crashloop_check();

}  // namespace barkonce
