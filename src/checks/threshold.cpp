#include "threshold.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>

#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

double excess(const Threshold& threshold, double value, double limit) {
  return threshold.side == Threshold::Side::above ? value - limit : limit - value;
}

std::optional<double> read_percentage(const config::Section& section, std::string_view key) {
  double value = -1;
  if (section.type(key) == config::Section::Type::text) {
    RE2::FullMatch(*section.text(key), R"( *([\d.]+) *%? *)", &value);
  } else if (const auto number = section.number(key)) {
    value = *number;
  } else {
    return std::nullopt;
  }
  if (value >= 0 && value < 100) return value;
  section.error(key, "must be a percentage from 0 to under 100, such as 90");
  return std::nullopt;
}

}  // namespace

Level Threshold::level(double value, Level before) const {
  for (const auto& [level, limit] :
       {std::pair(Level::critical, critical), std::pair(Level::warning, warning)}) {
    if (limit && excess(*this, value, *limit) > (before >= level ? -hysteresis : 0)) return level;
  }
  return Level::ok;
}

std::optional<double> read_number(const config::Section& section, std::string_view key) {
  return section.number(key);
}

std::optional<double> read_seconds(const config::Section& section, std::string_view key) {
  const auto duration = section.duration(key);
  return duration ? std::optional(*duration / 1.0s) : std::nullopt;
}

std::optional<double> read_size(const config::Section& section, std::string_view key) {
  if (section.type(key) != config::Section::Type::text) {
    const auto bytes = section.integer(key, 0, std::numeric_limits<std::int64_t>::max());
    return bytes ? std::optional<double>(*bytes) : std::nullopt;
  }
  double count = 0;
  std::string prefix;
  std::string suffix;
  if (!RE2::FullMatch(lower(*section.text(key)), R"( *([\d.]+) *(?:([kmgt])(i?b?)|b?) *)", &count, &prefix,
                      &suffix)) {
    section.error(key, R"(must be a size such as "500kB", "10MiB" or "2GB", or a number of bytes)");
    return std::nullopt;
  }
  const auto power = prefix.empty() ? 0 : std::string_view("kmgt").find(prefix) + 1;
  return count * std::pow(suffix == "b" ? 1000 : 1024, power);  // A bare `M` is binary, as for `du`.
}

void check_order(const config::Section& section, std::string_view warning_key, const Threshold& threshold) {
  if (threshold.warning && threshold.critical &&
      excess(threshold, *threshold.warning, *threshold.critical) > 0) {
    section.error(warning_key, "must be reached before the critical level");
  }
}

Threshold read_threshold(const config::Section& section, std::string_view key, Threshold::Side side,
                         ReadValue read, double share) {
  const auto warning_key = fmt::format("warning_{}", key);
  Threshold threshold{side, read(section, warning_key), read(section, key)};
  threshold.hysteresis = share * threshold.warning.value_or(threshold.critical.value_or(0));
  check_order(section, warning_key, threshold);
  return threshold;
}

Threshold read_percentages(const config::Section& section, const Threshold& defaults) {
  Threshold threshold{.warning = read_percentage(section, "warning"),
                      .critical = read_percentage(section, "critical")};
  if (!threshold.is_set()) threshold = defaults;
  check_order(section, "warning", threshold);
  const double lowest = threshold.warning.value_or(threshold.critical.value_or(0));
  threshold.hysteresis =
      read_percentage(section, "hysteresis").value_or(std::min(defaults.hysteresis, lowest / 2));
  if (threshold.hysteresis > lowest)
    section.error("hysteresis", "must be less than the limit, or it never clears");
  return threshold;
}

std::string format_number(double value) { return fmt::format("{:.15g}", value); }
std::string format_percentage(double value) {
  return fmt::format("{:.4g}%", std::ceil(value * 10 - 1e-6) / 10);
}
std::string format_seconds(double value) { return human_duration(Duration{std::llround(value * 1000)}); }

std::string format_size(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit > 0 && bytes < 100 ? 1 : 0, units[unit]);
}

// The checkpoint has a line for each value that is not ok: `!` or `?` for its level, then its name.
void ThresholdState::restore(std::string_view checkpoint) {
  for (const auto line : split(checkpoint, '\n')) {
    if (line.starts_with('!')) levels_.emplace(line.substr(1), Level::critical);
    if (line.starts_with('?')) levels_.emplace(line.substr(1), Level::warning);
  }
}

std::optional<std::string> ThresholdState::take_checkpoint() {
  if (!std::exchange(changed_, false)) return std::nullopt;
  std::string checkpoint;
  for (const auto& [name, level] : levels_) {
    if (level != Level::ok) checkpoint += fmt::format("{}{}\n", level == Level::critical ? '!' : '?', name);
  }
  return checkpoint;
}

ThresholdState::Result ThresholdState::evaluate(const std::string& name, const Threshold& threshold,
                                                double value, Format format) {
  Level& kept = levels_[name];
  const Level level = threshold.level(value, kept);
  changed_ |= std::exchange(kept, level) != level;
  if (level == Level::ok) return {level, format(value)};
  const bool above = threshold.side == Threshold::Side::above;
  const double limit = *(level == Level::critical ? threshold.critical : threshold.warning);
  if (excess(threshold, value, limit) > 0) {
    return {level, fmt::format("{}, {} {}", format(value), above ? "above" : "below", format(limit))};
  }
  const double clear = above ? limit - threshold.hysteresis : limit + threshold.hysteresis;
  return {level, fmt::format("{}, not yet back to {}", format(value), format(clear))};
}

}  // namespace barkonce
