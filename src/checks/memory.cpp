#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/text.hpp"
#include "barkonce/system/processes.hpp"
#include "barkonce/system/read_file.hpp"
#include "kinds.hpp"
#include "probe.hpp"

namespace barkonce {
namespace {

std::optional<double> bytes_of(const std::string& meminfo, std::string_view field) {
  const auto at = meminfo.find(field);
  if (at == std::string::npos) return std::nullopt;
  return 1024 * std::strtod(meminfo.c_str() + at + field.size(), nullptr);
}

std::string largest_process() {
  const auto processes = all_processes();
  const auto largest = std::ranges::max_element(processes, {}, &Process::resident);
  if (largest == processes.end()) return {};
  return fmt::format("Largest process: {} (pid {}), {}", printable(largest->name), largest->pid,
                     format_size(static_cast<double>(largest->resident)));
}

class MemoryCheck final : public BlockingProbe {
 public:
  explicit MemoryCheck(const config::Section& section)
      : threshold_(read_percentages(section, {.warning = 90, .critical = 95, .hysteresis = 5})) {}

 private:
  CheckResult inspect(const Run&) override {
    const auto meminfo = read_file("/proc/meminfo").value_or("");
    const auto total = bytes_of(meminfo, "MemTotal:");
    const auto available = bytes_of(meminfo, "MemAvailable:");  // Counts the cache that can be given up.
    if (!total || !available || *total <= 0) return {.blind = "cannot read /proc/meminfo"};
    const auto used =
        thresholds_.evaluate("memory", threshold_, 100 * (*total - *available) / *total, format_percentage);
    Finding finding{.summary = fmt::format("Memory used: {}; {} left", used.text, format_size(*available)),
                    .headline = "Memory is running out",
                    .command = "ps -eo rss,pid,user,comm --sort=-rss | head"};
    if (used.level != Level::ok) finding.cause = Cause{CauseClass::resource, largest_process()};
    return result_of(used.level, finding);
  }

  Threshold threshold_;
};

}  // namespace

checks::CheckPtr checks::memory(const config::Section& section) {
  return std::make_shared<MemoryCheck>(section);
}

}  // namespace barkonce
