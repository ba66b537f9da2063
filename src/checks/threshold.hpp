#pragma once

#include <map>

#include "barkonce/checks/check.hpp"

namespace barkonce {

enum class Level : std::uint8_t { ok, warning, critical };

// A limit with two levels. A level is reached past its limit, and left only `hysteresis` short of it.
struct Threshold {
  enum class Side : std::uint8_t { above, below };  // The side of the limit on which values fail.

  Side side = Side::above;
  std::optional<double> warning;
  std::optional<double> critical;
  double hysteresis = 0;

  Level level(double value, Level before) const;
  bool is_set() const { return warning || critical; }
};

using ReadValue = std::optional<double> (*)(const config::Section&, std::string_view key);
std::optional<double> read_number(const config::Section& section, std::string_view key);
std::optional<double> read_seconds(const config::Section& section, std::string_view key);  // A duration.
std::optional<double> read_size(const config::Section& section, std::string_view key);  // `10MB`, or bytes.

void check_order(const config::Section& section, std::string_view warning_key, const Threshold& threshold);

// `KEY` is the critical level and `warning_KEY` the other. `share` of the limit is the hysteresis.
Threshold read_threshold(const config::Section& section, std::string_view key, Threshold::Side side,
                         ReadValue read, double share = 0);

// Reads `warning`, `critical` and `hysteresis`, in per cent. Setting one level drops the other's default.
Threshold read_percentages(const config::Section& section, const Threshold& defaults);

using Format = std::string (*)(double);
std::string format_number(double value);
std::string format_percentage(double value);
std::string format_seconds(double value);
std::string format_size(double bytes);

// The level that each of a check's values has reached. Hysteresis depends on it, so it survives a restart.
class ThresholdState {
 public:
  struct Result {
    Level level = Level::ok;
    std::string text;  // "93%, above 90%", or just the value while it is ok.
  };

  // Compares a value with its threshold, and records its level under `name`.
  Result evaluate(const std::string& name, const Threshold& threshold, double value, Format format);
  std::optional<std::string> take_checkpoint();  // Returns nothing unless a level has changed.
  void restore(std::string_view checkpoint);

 private:
  std::map<std::string, Level> levels_;
  bool changed_ = false;
};

}  // namespace barkonce
