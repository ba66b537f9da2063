#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/system/processes.hpp"
#include "barkonce/system/read_file.hpp"
#include "kinds.hpp"
#include "probe.hpp"

namespace barkonce {
namespace {

constexpr std::size_t longest_kernel_name = 15;

std::string command_line_of(const Process& process) {
  auto line = read_file(fmt::format("/proc/{}/cmdline", process.pid)).value_or("");
  std::ranges::replace(line, '\0', ' ');
  return valid_utf8(trim(line));
}

// With the mount option `hidepid`, other users' processes look absent.
bool sees_all_users() { return find_process(1).has_value(); }

class ProcessCheck final : public BlockingProbe {
 public:
  explicit ProcessCheck(const config::Section& section)
      : name_(section.text("name")),
        pattern_(read_pattern(section, "pattern")),
        pid_file_(section.path("pid_file")),
        most_(section.integer("max").value_or(std::numeric_limits<int>::max())),
        least_(section.integer("min", 0, most_).value_or(std::min<std::int64_t>(1, most_))) {
    if (!section.has("name") && !section.has("pattern") && !section.has("pid_file")) {
      section.error("name", "is required, unless there is a pattern or a pid_file");
    }
  }

 private:
  CheckResult inspect(const Run&) override {
    std::vector<Process> candidates;
    if (!pid_file_) {
      candidates = all_processes();
    } else if (const auto text = read_file(*pid_file_)) {
      const auto pid = static_cast<pid_t>(std::strtol(text->c_str(), nullptr, 10));
      if (const auto process = find_process(pid)) candidates.push_back(*process);
    } else if (errno != ENOENT) {
      return {.blind = fmt::format("cannot read {}: {}", *pid_file_, std::strerror(errno))};
    }
    const auto count = std::ranges::count_if(candidates, [&](const Process& each) { return matches(each); });
    if (count < least_ && !sees_all_users()) {
      return {.blind =
                  fmt::format("too few processes {} can be seen, but /proc hides other users'", wanted())};
    }
    auto summary = count == 0   ? fmt::format("No process {} is running", wanted())
                   : count == 1 ? fmt::format("1 process {} is running", wanted())
                                : fmt::format("{} processes {} are running", count, wanted());
    if (count > 0 && count < least_) summary += fmt::format(", fewer than {}", least_);
    if (count > most_) summary += fmt::format(", more than {}", most_);
    const Finding finding{.summary = summary,
                          .headline = name_ && count == 0 ? *name_ + " is not running" : ""};
    return result_of(count < least_ || count > most_ ? Level::critical : Level::ok, finding);
  }

  bool matches(const Process& process) const {
    if (process.zombie || process.pid == getpid()) return false;
    if (name_ && process.name != name_->substr(0, longest_kernel_name)) return false;
    // The kernel keeps only the start of a long name; the command line has the rest.
    const bool cut = name_ && name_->size() > longest_kernel_name;
    if (!cut && !pattern_) return true;
    const auto line = command_line_of(process);
    return (!cut || line.find(*name_) != std::string::npos) &&
           (!pattern_ || RE2::PartialMatch(line, *pattern_));
  }

  std::string wanted() const {
    return sanitized(name_      ? "named " + *name_
                     : pattern_ ? "matching " + pattern_->pattern()
                                : "of " + *pid_file_);
  }

  std::optional<std::string> name_;
  std::unique_ptr<const RE2> pattern_;
  std::optional<std::string> pid_file_;
  std::int64_t most_;
  std::int64_t least_;
};

}  // namespace

checks::CheckPtr checks::process(const config::Section& section) {
  return std::make_shared<ProcessCheck>(section);
}

}  // namespace barkonce
