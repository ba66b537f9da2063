#include "barkonce/model/zone.hpp"

#include <date/tz.h>

#include <ctime>

#include "barkonce/model/text.hpp"

namespace barkonce {

std::optional<Zone> Zone::named(const std::string& name) {
  const auto& zones = date::get_tzdb().zones;
  const auto found =
      std::ranges::find(zones, lower(name), [](const auto& zone) { return lower(zone.name()); });
  if (found == zones.end()) return std::nullopt;
  Zone zone;
  zone.zone_ = &*found;
  return zone;
}

Duration Zone::offset(Time time) const {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  if (zone_ != nullptr) return zone_->get_info(seconds).offset;
  const std::time_t stamp = seconds.time_since_epoch().count();
  std::tm parts{};
  return std::chrono::seconds{localtime_r(&stamp, &parts)->tm_gmtoff};
}

LocalTime Zone::local(Time time) const { return LocalTime{time.time_since_epoch() + offset(time)}; }

Time Zone::earliest(LocalTime wanted) const {
  const Time as_utc{wanted.time_since_epoch()};
  Time time = as_utc - std::max(offset(as_utc - 24h), offset(as_utc + 24h));
  while (local(time) < wanted) time += 1min;
  return time;
}

Time Zone::latest(LocalTime wanted) const {
  const Time as_utc{wanted.time_since_epoch()};
  const Time after_change = as_utc - offset(as_utc + 24h);
  return local(after_change) == wanted ? after_change : earliest(wanted);
}

}  // namespace barkonce
