#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/text.hpp"
#include "reading.hpp"

namespace barkonce {
namespace {

Duration read_time_of_day(const config::Section& section, const char* key) {
  section.require(key);
  const auto written = section.text(key);
  if (!written) return {};
  if (trim(*written) == "24:00") return 24h;
  const auto time = parse_time(fmt::format("1970-01-01T{}Z", trim(*written)));
  if (!time)
    section.error(key, fmt::format(R"("{}" is not a time of day such as "02:00" or "23:30")", *written));
  return time.value_or(Time{}).time_since_epoch();
}

std::bitset<7> read_days(const config::Section& section) {
  constexpr std::array<std::string_view, 7> week{"sunday",   "monday", "tuesday", "wednesday",
                                                 "thursday", "friday", "saturday"};
  std::bitset<7> days;
  if (!section.has("days")) return days.set();
  for (const auto& written : section.texts("days")) {
    const std::string name = lower(trim(written));
    const auto* day =
        std::ranges::find_if(week, [&](auto full) { return name.size() >= 2 && full.starts_with(name); });
    if (day == week.end())
      section.error("days", fmt::format(R"("{}" is not a day such as "mon" or "sunday")", written));
    if (day != week.end()) days.set(day - week.begin());
  }
  if (section.texts("days").empty()) section.error("days", "is empty; leave it out for every day");
  return days;
}

}  // namespace

Maintenance read_maintenance(const config::Section& section) {
  Maintenance window{
      .name = section.name(),
      .alerts = section.has("alerts") ? section.texts("alerts") : std::vector<std::string>{"*"},
      .days = read_days(section),
      .from = read_time_of_day(section, "from"),
      .to = read_time_of_day(section, "to")};
  if (const auto name = section.text("timezone")) {
    const auto zone = Zone::named(*name);
    if (!zone)
      section.error("timezone", fmt::format(R"("{}" is not a time zone such as "Europe/Berlin")", *name));
    window.zone = zone.value_or(Zone{});
  }
  return window;
}

}  // namespace barkonce
