#pragma once

#include <map>

#include "barkonce/checks/check.hpp"

namespace barkonce {

enum class Level : std::uint8_t { ok, warning, critical };

// A limit with two levels. A level is reached past its limit, and left only `hysteresis` short of it.
struct Threshold {
  enum class Side : std::uint8_t { above, below };  // Where values are bad.

  Side side = Side::above;
  std::optional<double> warning;
  std::optional<double> critical;
  double hysteresis = 0;

  Level level(double value, Level before) const;
  bool is_past(Level level, double value) const;  // False while only hysteresis holds the level.
  double limit(Level level) const { return *(level == Level::critical ? critical : warning); }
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

// `warning`, `critical` and `hysteresis`, in per cent. Naming one level drops the other's standard.
Threshold read_percentages(const config::Section& section, const Threshold& standard);

using Spell = std::string (*)(double);
std::string spell_number(double value);
std::string spell_percentage(double value);
std::string spell_seconds(double value);
std::string spell_size(double bytes);

// The levels that a check's values have reached, which outlast a restart.
class Levels {
 public:
  struct Reading {
    Level level = Level::ok;
    std::string words;  // "93%, above 90%", or just the value while it is ok.
  };

  void restore(std::string_view checkpoint);
  Reading read(const std::string& name, const Threshold& threshold, double value, Spell spell);
  CheckResult remembered_in(CheckResult report);  // Sets its memory if a level has changed.

 private:
  std::map<std::string, Level> levels_;
  bool changed_ = false;
};

// A critical level has the check's own severity.
Observation observed(Level level, Finding finding, std::string instance = {});

}  // namespace barkonce
