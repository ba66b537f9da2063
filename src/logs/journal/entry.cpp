#include "entry.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "barkonce/detect/decoder.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce::logs {

void read_entry(sd_journal* journal, JournalFields& fields, Messages& messages) {
  const void* data = nullptr;
  std::size_t size = 0;
  for (sd_journal_restart_data(journal); sd_journal_enumerate_available_data(journal, &data, &size) > 0;) {
    const std::string_view field(static_cast<const char*>(data), std::min(size, longest_line));
    const auto equals = field.find('=');
    fields.set(field.substr(0, equals), field.substr(equals + 1));
  }
  std::uint64_t micros = 0;
  if (sd_journal_get_realtime_usec(journal, &micros) >= 0)
    fields.set("__REALTIME_TIMESTAMP", std::to_string(micros));
  fields.finish(messages);
}

std::optional<JournalCursor> JournalCursor::read(std::string_view cursor) {
  static const RE2 form(R"(s=(\w+);i=(\w+);b=(\w+);m=(\w+);t=(\w+);x=(\w+))");
  JournalCursor parsed;
  std::int64_t uptime = 0;
  std::int64_t micros = 0;
  if (!RE2::PartialMatch(cursor, form, &parsed.sequence, RE2::Hex(&parsed.number), &parsed.boot,
                         RE2::Hex(&uptime), RE2::Hex(&micros), &parsed.hash))
    return std::nullopt;
  parsed.uptime = std::chrono::microseconds(uptime);
  parsed.at = Time(Duration(micros / 1000));
  return parsed;
}

bool JournalCursor::leaves_gap_after(const JournalCursor& gone) const {
  if (number == gone.number + 1) return false;
  // Entries of the same moment in two files may come in either order.
  if (boot == gone.boot) return uptime > gone.uptime;
  // A reboot loses a journal in memory, and a power cut loses the last entries on disk. Neither can be
  // detected, but the new boot must be present from its start.
  return number > 1 && uptime > 5min;
}

std::optional<std::string> suppression_notice(const Messages& messages,
                                              const std::vector<std::string>& units) {
  static const RE2 pattern(R"(^Suppressed (\d+) messages from (?:\S*/)?(\S+))");
  for (const Entry& entry : messages.entries) {
    const bool from_journald = entry.identifier.starts_with("systemd-journal") &&
                               (entry.unit.empty() || entry.unit.starts_with("systemd-journald"));
    std::int64_t count = 0;
    std::string unit;
    if (!from_journald ||
        !RE2::PartialMatch(std::string_view(messages.text).substr(entry.offset), pattern, &count, &unit))
      continue;
    if (std::ranges::none_of(units, [&](const std::string& glob) { return glob_match(glob, unit); }))
      continue;
    return fmt::format("journald dropped {} of {}, which logs faster than RateLimitBurst allows",
                       counted(count, "line"), printable(unit));
  }
  return std::nullopt;
}

}  // namespace barkonce::logs
