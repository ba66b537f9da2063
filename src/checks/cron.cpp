#include "cron.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

namespace chrono = std::chrono;

struct Range {
  const char* name;
  int least;
  int most;
  std::string_view names;  // Three letters each, from `least` on.
};

constexpr std::array<Range, 5> ranges{{{"minute", 0, 59},
                                       {"hour", 0, 23},
                                       {"day", 1, 31},
                                       {"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
                                       {"weekday", 0, 7, "sun mon tue wed thu fri sat"}}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> shorthands{
    {{"@hourly", "0 * * * *"},
     {"@daily", "0 0 * * *"},
     {"@midnight", "0 0 * * *"},
     {"@weekly", "0 0 * * 0"},
     {"@monthly", "0 0 1 * *"},
     {"@yearly", "0 0 1 1 *"},
     {"@annually", "0 0 1 1 *"}}};

int value_of(const std::string& word, const Range& range) {
  if (isdigit(word[0]) != 0) return std::stoi(word);
  const auto at = range.names.find(word);
  return at == std::string_view::npos ? -1 : range.least + static_cast<int>(at / 4);
}

std::bitset<60> parse_field(std::string_view text, const Range& range) {
  static const RE2 form(R"((?:\*|(\d{1,2}|[a-z]{3})(?:-(\d{1,2}|[a-z]{3}))?)(?:/(\d{1,3}))?)");
  std::bitset<60> field;
  for (const auto item : split(text, ',')) {
    std::string from;
    std::string to;
    std::string every;
    const bool formed = RE2::FullMatch(item, form, &from, &to, &every);
    const int first = from.empty() ? range.least : value_of(from, range);
    int last = !to.empty() ? value_of(to, range) : from.empty() || !every.empty() ? range.most : first;
    if (range.most == 7 && last == 0 && first > 0) last = 7;  // As in sat-sun.
    const int step = every.empty() ? 1 : std::stoi(every);
    if (!formed || first < range.least || last > range.most || first > last || step < 1) {
      throw std::runtime_error(fmt::format("has \"{}\" as its {}, which goes from {} to {}", printable(item),
                                           range.name, range.least, range.most));
    }
    for (int value = first; value <= last; value += step) field.set(value);
  }
  return field;
}

}  // namespace

Cron::Cron(std::string_view expression, Zone zone) : zone_(zone) {
  auto text = replace_all(lower(trim(expression)), "\t", " ");
  for (const auto& [shorthand, meaning] : shorthands) {
    if (text == shorthand) text = meaning;
  }
  auto words = split(text, ' ');
  std::erase(words, "");
  if (words.size() != ranges.size()) {
    throw std::runtime_error(
        R"(must have five fields (minute, hour, day, month, weekday), like "0 3 * * *")");
  }
  const std::array fields{&minutes_, &hours_, &days_, &months_, &weekdays_};
  for (std::size_t i = 0; i < ranges.size(); ++i) *fields[i] = parse_field(words[i], ranges[i]);
  if (weekdays_[7]) weekdays_.set(0);
  either_day_ = !words[2].starts_with('*') && !words[4].starts_with('*');
  if (!next_local({})) throw std::runtime_error("names a day that never comes");
}

bool Cron::runs_on(chrono::local_days day) const {
  const chrono::year_month_day date(day);
  const bool of_month = days_[static_cast<unsigned>(date.day())];
  const bool of_week = weekdays_[chrono::weekday(day).c_encoding()];
  return months_[static_cast<unsigned>(date.month())] &&
         (either_day_ ? of_month || of_week : of_month && of_week);
}

std::optional<LocalTime> Cron::next_local(LocalTime after) const {
  const auto today = chrono::floor<chrono::days>(after);
  // The rarest day, a 29 February on a given weekday, comes at least this often.
  for (auto day = today; day <= today + chrono::days{41 * 366}; day += chrono::days{1}) {
    if (!runs_on(day)) continue;
    for (int minute = 0; minute < 24 * 60; ++minute) {
      if (hours_[minute / 60] && minutes_[minute % 60] && day + 1min * minute > after)
        return day + 1min * minute;
    }
  }
  return std::nullopt;
}

// In an hour that summer time repeats, the later time is taken, so that no job is expected too early.
Time Cron::next(Time after) const { return zone_.latest(next_local(zone_.local(after)).value()); }

}  // namespace barkonce
