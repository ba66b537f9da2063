#include "barkonce/detect/retiming.hpp"

#include <algorithm>
#include <numeric>

#include "strings.hpp"

namespace barkonce {
namespace {

constexpr Duration stamp_precision = 2s;
constexpr Duration widest_gap_in_group = 10min;  // No two zones are this close.
// A writer's buffer can hold lines back, so a shorter gap is no sign of another zone.
constexpr Duration longest_held_back = 3h;
constexpr Duration farthest_zone = 14h;

using Quarters = std::chrono::duration<std::int64_t, std::ratio<900>>;

std::pair<bool, Time> rank_of(const LineTime& reading) { return {reading.zone.has_value(), reading.at}; }
bool same_form(const LineTime& one, const LineTime& other) {
  return one.zone.has_value() == other.zone.has_value();
}

}  // namespace

void add_readings(const Block& block, std::vector<LineTime>& readings) {
  for (const Entry& entry : block.entries) {
    if (entry.at) readings.push_back({*entry.at});
  }
  for (auto text = block.entries.empty() ? block.text : ""; !text.empty();) {
    const auto line = detect::take_until(text, '\n');
    if (const auto at = stamp_of(block, line)) readings.push_back({*at, block.timestamps.assumed_zone()});
  }
}

Retiming::Retiming(const std::vector<LineTime>& readings, const WriteInterval& interval)
    : interval_(interval) {
  std::vector<std::size_t> lines(readings.size());
  std::iota(lines.begin(), lines.end(), 0);
  std::ranges::sort(lines, {}, [&](std::size_t line) { return rank_of(readings[line]); });
  for (const auto line : lines) {
    const LineTime& reading = readings[line];
    if (groups_.empty() || !same_form(groups_.back().newest, reading) ||
        reading.at - groups_.back().newest.at > widest_gap_in_group) {
      groups_.push_back({reading, reading.at, line, line});
    }
    Group& group = groups_.back();
    group.newest = reading;
    group.first_line = std::min(group.first_line, line);
    group.last_line = std::max(group.last_line, line);
  }
  const Group* next = nullptr;
  for (auto group = groups_.rbegin(); group != groups_.rend(); next = &*group++) {
    const bool leads_to_next =
        next != nullptr && same_form(group->newest, next->newest) && group->last_line < next->first_line;
    // One late stamp of another writer must not move a fault that is going on into the past.
    if (interval_.first_sight && at_last_write(group->newest.at)) continue;
    group->shift = choose(group->newest, leads_to_next ? next : nullptr);
  }
}

Duration Retiming::shift(const LineTime& reading) const {
  const auto group = std::ranges::lower_bound(groups_, rank_of(reading), {},
                                              [](const Group& one) { return rank_of(one.newest); });
  const bool followed = group != groups_.end() && same_form(group->newest, reading);
  if (followed && reading.at >= group->oldest) return group->shift;
  return choose(reading, followed ? &*group : nullptr);
}

bool Retiming::at_last_write(Time at) const { return std::chrono::abs(interval_.written - at) < 1min; }

Duration Retiming::choose_on_first_sight(const LineTime& reading, const Group* next) const {
  if (next != nullptr && next->shift < 0ms) return next->shift;
  if (reading.at <= interval_.written + stamp_precision) return 0ms;
  if (reading.zone && at_last_write(reading.at + *reading.zone)) return *reading.zone;
  // If the stamp is not in the future, it may be the disk whose clock is wrong.
  return reading.at > interval_.now + stamp_precision ? interval_.written - reading.at : 0ms;
}

Duration Retiming::choose(const LineTime& reading, const Group* next) const {
  if (interval_.first_sight) return choose_on_first_sight(reading, next);
  const auto fits = [&](Duration shift) {
    return reading.at + shift >= interval_.looked - stamp_precision &&
           reading.at + shift <= interval_.now + stamp_precision;
  };
  if (next != nullptr && fits(next->shift)) return next->shift;
  const Duration to_last_write = interval_.written - reading.at;
  // A stamp without a zone that is not in the machine's is most often in UTC.
  if (reading.zone && fits(*reading.zone) && (!fits(0ms) || at_last_write(reading.at + *reading.zone))) {
    return *reading.zone;
  }
  if (fits(0ms)) return 0ms;
  // A shift by a whole zone offset keeps the exact gaps to the lines of other reads and other logs.
  const Duration zones = std::chrono::round<Quarters>(to_last_write);
  if (next != nullptr) {
    // Stamps that only rise come from one clock, unless the read holds one burst from each of two writers.
    const Duration apart = zones - next->shift;
    const bool two_zones =
        groups_.size() == 2 && apart >= longest_held_back && apart <= farthest_zone && fits(zones);
    return two_zones ? zones : next->shift;
  }
  return std::chrono::abs(to_last_write - zones) <= stamp_precision ? zones : to_last_write;
}

}  // namespace barkonce
