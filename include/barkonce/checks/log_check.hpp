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
  std::vector<std::string> vital_units{"*"};  // Globs of those whose lines in the journal must all be seen.
};

LogSources read_log_sources(const config::Section& section);

// Patterns that are not valid are recorded in `section` and left out.
std::vector<std::string> read_patterns(const config::Section& section, std::string_view key);

class LogReader;

// A check that follows logs and hands their lines to a detector, away from the loop.
class LogCheck : public Check {
 public:
  explicit LogCheck(LogSources sources) : sources_(std::move(sources)) {}

  virtual std::unique_ptr<Detector> detector() const = 0;  // A new one. Any thread may call it.
  virtual std::string_view kind() const = 0;
  const LogSources& sources() const { return sources_; }

  void explain_with(const Causes& causes) override { causes_ = causes; }
  void start(const Start& start) override;
  void stop() override;
  void run(World& world, const Run& run, Done done) override;
  bool forget(const std::string& instance) override;
  std::optional<std::string> checkpoint(const std::string& stored) override;
  void clock_stepped(Duration step) override;
  std::vector<Problem> diagnose() const override;

 protected:
  const Causes& causes() const { return causes_; }

 private:
  CheckResult finish_read(Loop& loop);
  void listen(Loop& loop);
  void hear_news(Loop& loop);

  LogSources sources_;
  Causes causes_;
  std::shared_ptr<LogReader> reader_;
  bool reading_ = false;  // From the first slice of a run until the end of its last.

  // The reader may be busy, so it learns of these at its next read.
  std::set<std::string> closed_;
  Duration closed_at_{};  // By steady time.
  Duration step_{};

  Task wake_;
  std::vector<Loop::Handle> waits_;
  Duration rested_{};  // By steady time: when the runs so far will have been paid for.
};

// With every setting at its default, and no source: for `replay` without a configuration.
std::shared_ptr<LogCheck> plain_crashloop_check();

}  // namespace barkonce
