#include "barkonce/detect/stamp.hpp"

#include <algorithm>
#include <ctime>

#include "barkonce/detect/retiming.hpp"
#include "stamp_forms.hpp"

namespace barkonce {
namespace {

namespace chrono = std::chrono;
using detect::Written;

Duration local_offset(Time time) {
  const std::time_t seconds = chrono::floor<chrono::seconds>(time).time_since_epoch().count();
  std::tm parts{};
  localtime_r(&seconds, &parts);
  return chrono::seconds(parts.tm_gmtoff);
}

chrono::year_month_day date_in(const Written& written, int year) {
  return chrono::year(year) / written.month / written.day;
}

int year_of(Time time) { return int(chrono::year_month_day(chrono::floor<chrono::days>(time)).year()); }

}  // namespace

std::optional<Stamp> Calendar::read(std::string_view line) {
  const auto written = detect::find_stamp(line);
  assumed_zone_.reset();
  const auto at = written ? resolve(*written) : std::nullopt;
  if (!at) return std::nullopt;
  previous_ = at;
  return Stamp{time_of({*at, assumed_zone_}), written->end};
}

Time Calendar::time_of(const Reading& reading) const {
  if (!live_) return reading.at;
  return std::min(retiming_ ? reading.at + retiming_->shift(reading) : reading.at, now_);
}

Time Calendar::last_look() const { return retiming_ ? std::min(retiming_->looked(), now_) : Time{}; }

Calendar Calendar::literal() const {
  Calendar copy = *this;
  copy.live_ = false;
  return copy;
}

Time Calendar::assume(std::string_view before) {
  if (live_) return now_;
  // A log with no stamps at all must not pay for this search on every line.
  for (int lines = previous_ ? 50 : 3; lines > 0 && !before.empty(); --lines) {
    if (read(take_last_line(before))) break;
  }
  return previous_.value_or(now_);
}

std::optional<Time> Calendar::resolve(const Written& written) {
  if (written.kind == Written::Kind::since_1970) return Time(written.clock);
  if (written.kind == Written::Kind::since_boot) {
    if (live_) return std::nullopt;
    // The count starts again with each boot, and nothing says how long the machine was off.
    if (since_boot_ && Time(earlier_boots_ + written.clock) < *previous_ - 5s) {
      earlier_boots_ = previous_->time_since_epoch() + 24h;
    }
    since_boot_ = true;
    return Time(earlier_boots_ + written.clock);
  }
  constexpr int leap_year = 2000;
  if (!date_in(written, written.year != 0 ? written.year : leap_year).ok()) return std::nullopt;
  if (written.year != 0)
    return written.year < 1970 ? std::nullopt : std::optional(in_year(written, written.year));

  const auto midnight = [&](int year) { return Time(chrono::sys_days(date_in(written, year))); };
  if (previous_) {
    for (const int year : {year_of(*previous_), year_of(*previous_) + 1}) {
      if (chrono::abs(midnight(year) - *previous_) < chrono::days(30)) return in_year(written, year);
    }
  }
  // The latest year that does not put it in the future, with room for a clock in another zone.
  int year = year_of(now_) + 1;
  while (!date_in(written, year).ok() || midnight(year) > now_ + 24h) --year;
  return in_year(written, year);
}

Time Calendar::in_year(const Written& written, int year) {
  const Time local = chrono::sys_days(date_in(written, year)) + written.clock;
  if (written.offset) return local - *written.offset;
  const Time at = from_local(local);
  assumed_zone_ = local - at;
  return at;
}

Time Calendar::from_local(Time local) {
  if (const auto quarter = local.time_since_epoch() / 15min; quarter != quarter_) {
    quarter_ = quarter;
    first_offset_ = local_offset(local - 24h);
    second_offset_ = local_offset(local + 24h);
    if (local_offset(local - first_offset_) != first_offset_) first_offset_ = second_offset_;
    if (local_offset(local - second_offset_) != second_offset_) second_offset_ = first_offset_;
  }
  // They differ in the hour that comes twice when summer time ends.
  const Time first = local - first_offset_;
  const Time second = local - second_offset_;
  const bool repeated =
      (previous_ && first < *previous_ - 1min) || (live_ && chrono::abs(now_ - second) < 5min);
  return repeated ? second : first;
}

}  // namespace barkonce
