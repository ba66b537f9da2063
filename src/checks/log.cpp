#include "barkonce/checks/log_check.hpp"
#include "kinds.hpp"

namespace barkonce::checks {
namespace {

constexpr std::int64_t highest_count = 100'000;  // The time of each match in the window is kept.

class Log : public LogCheck {
 public:
  Log(LogSources sources, MatchSettings settings)
      : LogCheck(std::move(sources)),
        settings_(std::move(settings)),
        split_(splits_by_instance(settings_.patterns)) {}

  std::string_view kind() const override { return "log"; }
  bool has_instances() const override { return split_; }

  std::unique_ptr<Detector> detector() const override {
    auto settings = settings_;
    settings.causes = causes();
    return detect_matches(std::move(settings));
  }

 private:
  MatchSettings settings_;
  bool split_;
};

}  // namespace

Made log(const config::Section& section) {
  auto sources = read_log_sources(section);
  if (sources.docker) sources.docker->output = true;
  section.require("patterns");
  if (section.type("patterns") == config::Section::Type::list && section.texts("patterns").empty()) {
    section.error("patterns", "needs at least one pattern");
  }
  MatchSettings settings{.name = section.name(),
                         .patterns = read_patterns(section, "patterns"),
                         .ignore = read_patterns(section, "ignore"),
                         .clear_patterns = read_patterns(section, "clear_patterns")};
  settings.count = section.integer("count", 1, highest_count).value_or(settings.count);
  settings.window = section.duration("window", 1ms).value_or(settings.window);
  return std::make_shared<Log>(std::move(sources), std::move(settings));
}

}  // namespace barkonce::checks
