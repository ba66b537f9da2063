#include "barkonce/checks/log_check.hpp"
#include "kinds.hpp"

namespace barkonce {

checks::CheckPtr checks::log(const config::Section& section) {
  constexpr std::int64_t highest_count = 100'000;  // The time of each match in the window is kept.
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
  const auto make_detector = [settings](const Causes& causes) { return detect_matches(settings, causes); };
  return std::make_shared<LogCheck>("log", std::move(sources), splits_by_instance(settings.patterns),
                                    make_detector);
}

}  // namespace barkonce
