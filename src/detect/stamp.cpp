#include "barkonce/detect/stamp.hpp"

#include <algorithm>

#include "barkonce/detect/retiming.hpp"
#include "barkonce/model/zone.hpp"
#include "stamp_forms.hpp"

namespace barkonce {
namespace {

namespace chrono = std::chrono;
using detect::ParsedStamp;

Duration local_offset(Time time) { return Zone().local(time).time_since_epoch() - time.time_since_epoch(); }

chrono::year_month_day date_in(const ParsedStamp& stamp, int year) {
  return chrono::year(year) / stamp.month / stamp.day;
}

int year_of(Time time) { return int(chrono::year_month_day(chrono::floor<chrono::days>(time)).year()); }

}  // namespace

std::optional<Stamp> TimestampReader::read(std::string_view line) {
  const auto stamp = detect::find_stamp(line);
  assumed_zone_.reset();
  const auto at = stamp ? resolve(*stamp) : std::nullopt;
  if (!at) return std::nullopt;
  previous_ = at;
  return Stamp{time_of({*at, assumed_zone_}), stamp->end};
}

Time TimestampReader::time_of(const LineTime& reading) const {
  if (!live_) return reading.at;
  return std::min(retiming_ ? reading.at + retiming_->shift(reading) : reading.at, now_);
}

Time TimestampReader::last_poll() const { return retiming_ ? std::min(retiming_->looked(), now_) : Time{}; }

TimestampReader TimestampReader::literal() const {
  TimestampReader copy = *this;
  copy.live_ = false;
  return copy;
}

Time TimestampReader::estimate_time(std::string_view before) {
  if (live_) return now_;
  // A log with no stamps at all must not pay for this search on every line.
  for (int lines = previous_ ? 50 : 3; lines > 0 && !before.empty(); --lines) {
    if (read(take_last_line(before))) break;
  }
  return previous_.value_or(now_);
}

std::optional<Time> TimestampReader::resolve(const ParsedStamp& stamp) {
  if (stamp.kind == ParsedStamp::Kind::since_1970) return Time(stamp.clock);
  if (stamp.kind == ParsedStamp::Kind::since_boot) {
    if (live_) return std::nullopt;
    // The count starts again with each boot, and nothing says how long the machine was off.
    if (since_boot_ && Time(earlier_boots_ + stamp.clock) < *previous_ - 5s) {
      earlier_boots_ = previous_->time_since_epoch() + 24h;
    }
    since_boot_ = true;
    return Time(earlier_boots_ + stamp.clock);
  }
  constexpr int leap_year = 2000;
  if (!date_in(stamp, stamp.year != 0 ? stamp.year : leap_year).ok()) return std::nullopt;
  if (stamp.year != 0) return stamp.year < 1970 ? std::nullopt : std::optional(in_year(stamp, stamp.year));

  const auto midnight = [&](int year) { return Time(chrono::sys_days(date_in(stamp, year))); };
  if (previous_) {
    for (const int year : {year_of(*previous_), year_of(*previous_) + 1}) {
      if (chrono::abs(midnight(year) - *previous_) < chrono::days(30)) return in_year(stamp, year);
    }
  }
  // The latest year that does not put it in the future, with room for a clock in another zone.
  int year = year_of(now_) + 1;
  while (!date_in(stamp, year).ok() || midnight(year) > now_ + 24h) --year;
  return in_year(stamp, year);
}

Time TimestampReader::in_year(const ParsedStamp& stamp, int year) {
  const Time local = chrono::sys_days(date_in(stamp, year)) + stamp.clock;
  if (stamp.offset) return local - *stamp.offset;
  const Time at = from_local(local);
  assumed_zone_ = local - at;
  return at;
}

Time TimestampReader::from_local(Time local) {
  if (const auto quarter = local.time_since_epoch() / 15min; quarter != quarter_) {
    quarter_ = quarter;
    first_offset_ = local_offset(local - 24h);
    second_offset_ = local_offset(local + 24h);
    if (local_offset(local - first_offset_) != first_offset_) first_offset_ = second_offset_;
    if (local_offset(local - second_offset_) != second_offset_) second_offset_ = first_offset_;
  }
  // The two times differ in the hour that repeats when summer time ends.
  const Time first = local - first_offset_;
  const Time second = local - second_offset_;
  const bool repeated =
      (previous_ && first < *previous_ - 1min) || (live_ && chrono::abs(now_ - second) < 5min);
  return repeated ? second : first;
}

}  // namespace barkonce
