#include <fmt/format.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "barkonce/model/text.hpp"
#include "kinds.hpp"
#include "probe.hpp"

namespace barkonce {
namespace {

using enum Threshold::Side;

struct Found {
  std::string path;
  Time changed;
  double size = 0;
};

bool means_absent(int error) { return error == ENOENT || error == ENOTDIR; }

// The newest file that `pattern` names. `error` is set if there may be one that cannot be seen.
std::optional<Found> newest_of(const std::string& pattern, int& error) {
  std::vector<std::string> paths{pattern};  // A name may hold what looks like a wildcard.
  glob_t matches{};
  const auto stop_at = [](const char*, int why) { return means_absent(why) ? 0 : 1; };
  const int result = glob(pattern.c_str(), GLOB_NOSORT, stop_at, &matches);
  if (result == GLOB_ABORTED) error = errno;
  if (result == 0) paths.insert(paths.end(), matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);

  std::optional<Found> newest;
  for (const auto& path : paths) {
    struct stat file {};
    if (stat(path.c_str(), &file) != 0) {
      if (!means_absent(errno)) error = errno;
      continue;
    }
    const Time changed{1s * file.st_mtim.tv_sec + 1ms * (file.st_mtim.tv_nsec / 1'000'000)};
    if (!newest || changed > newest->changed)
      newest = {printable(path), changed, static_cast<double>(file.st_size)};
  }
  return newest;
}

class FileCheck final : public BlockingProbe {
 public:
  explicit FileCheck(const config::Section& section)
      : path_(section.path("path").value_or("")),
        must_exist_(section.flag("exists").value_or(true)),
        age_(read_threshold(section, "max_age", above, read_seconds)),
        least_(read_threshold(section, "min_size", below, read_size)),
        most_(read_threshold(section, "max_size", above, read_size, 0.05)) {
    section.require("path");
    if (!must_exist_ && (age_.is_set() || least_.is_set() || most_.is_set())) {
      section.error("exists", "cannot be false together with a limit on age or size");
    }
  }

 private:
  CheckResult inspect(const Run& run) override {
    int error = 0;
    const auto found = newest_of(path_, error);
    if (error != 0) return {.blind = fmt::format("cannot look at {}: {}", path_, std::strerror(error))};
    if (found && must_exist_) return {.observations = {measure(*found, run.now)}};
    const auto summary = found ? found->path + " exists" : path_ + " does not exist";
    return result_of(found || must_exist_ ? Level::critical : Level::ok, {.summary = summary});
  }

  Observation measure(const Found& file, Time now) {
    const std::array readings{
        std::pair("age", thresholds_.evaluate("age", age_, std::max(now - file.changed, 0ms) / 1.0s,
                                              format_seconds)),
        std::pair("size", thresholds_.evaluate("least", least_, file.size, format_size)),
        std::pair("size", thresholds_.evaluate("most", most_, file.size, format_size))};
    const auto& [what, worst] =
        *std::ranges::max_element(readings, {}, [](auto& each) { return each.second.level; });
    return observed(worst.level, {.summary = fmt::format("The {} of {} is {}", what, file.path, worst.text),
                                  .command = "ls -ld " + shell_word(file.path)});
  }

  std::string path_;
  bool must_exist_;
  Threshold age_;
  Threshold least_;
  Threshold most_;
};

}  // namespace

checks::CheckPtr checks::file(const config::Section& section) { return std::make_shared<FileCheck>(section); }

}  // namespace barkonce
