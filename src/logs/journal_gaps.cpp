#include "journal_gaps.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "barkonce/model/text.hpp"

namespace barkonce::logs {

std::optional<JournalPlace> JournalPlace::read(std::string_view cursor) {
  static const RE2 form(R"(s=(\w+);i=(\w+);b=(\w+);m=(\w+);t=(\w+);x=(\w+))");
  JournalPlace place;
  std::int64_t uptime = 0;
  std::int64_t micros = 0;
  if (!RE2::PartialMatch(cursor, form, &place.series, RE2::Hex(&place.number), &place.boot, RE2::Hex(&uptime),
                         RE2::Hex(&micros), &place.hash))
    return std::nullopt;
  place.uptime = std::chrono::microseconds(uptime);
  place.at = Time(Duration(micros / 1000));
  return place;
}

bool JournalPlace::leaves_gap_after(const JournalPlace& gone) const {
  if (number == gone.number + 1) return false;
  // Entries of the same moment in two files may come in either order.
  if (boot == gone.boot) return uptime > gone.uptime;
  // A reboot takes a journal in memory with it, and a power cut the last entries on disk. Nothing can be
  // told of those; but the new boot must be there from its start.
  return number > 1 && uptime > 5min;
}

std::optional<std::string> suppressed(const Messages& messages, const std::vector<std::string>& units) {
  static const RE2 notice(R"(^Suppressed (\d+) messages from (?:\S*/)?(\S+))");
  for (const Entry& entry : messages.entries) {
    const bool journalds = entry.speaker.starts_with("systemd-journal") &&
                           (entry.unit.empty() || entry.unit.starts_with("systemd-journald"));
    std::int64_t count = 0;
    std::string unit;
    if (!journalds ||
        !RE2::PartialMatch(std::string_view(messages.text).substr(entry.offset), notice, &count, &unit))
      continue;
    if (std::ranges::none_of(units, [&](const std::string& glob) { return glob_match(glob, unit); }))
      continue;
    return fmt::format("journald dropped {} of {}, which logs faster than RateLimitBurst allows",
                       counted(count, "line"), printable(unit));
  }
  return std::nullopt;
}

}  // namespace barkonce::logs
