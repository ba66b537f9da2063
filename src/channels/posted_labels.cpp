#include "posted_labels.hpp"

#include <fmt/format.h>

#include <charconv>

#include "barkonce/model/text.hpp"

namespace barkonce::channels {
namespace {

constexpr Duration repeat_resolved_for = 15min;  // As in Prometheus, for a peer that was down.

Time time_in(std::string_view digits) {
  std::int64_t milliseconds = 0;
  std::from_chars(digits.begin(), digits.end(), milliseconds);
  return Time{Duration{milliseconds}};
}

}  // namespace

// The checkpoint has one entry per line. It is read for every event and can be large, so it is not JSON.
PostedLabels::PostedLabels(std::string_view checkpoint) {
  for (const auto line : split(checkpoint, '\n')) {
    const auto fields = split(line, '\t');
    if (fields.size() != 6) continue;
    entries_[std::string(fields[0])].push_back(
        {.labels = std::string(fields[1]),
         .severity = named<Severity>(fields[2]).value_or(Severity::critical),
         .since = time_in(fields[3]),
         .ended = fields[4].empty() ? std::nullopt : std::optional(time_in(fields[4])),
         .forget_at = time_in(fields[5])});
  }
}

std::string PostedLabels::checkpoint() const {
  const auto digits = [](Time time) { return std::to_string(time.time_since_epoch().count()); };
  std::string text;
  for (const auto& [alert, entries] : entries_) {
    for (const auto& entry : entries) {
      text +=
          fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", alert, entry.labels, name_of(entry.severity),
                      digits(entry.since), entry.ended ? digits(*entry.ended) : "", digits(entry.forget_at));
    }
  }
  return text;
}

void PostedLabels::fire(const std::string& alert, const Entry& entry, Time now) {
  auto& entries = entries_[alert];
  if (!entries.empty() && !entries.back().ended && entries.back().severity >= entry.severity) return;
  end(alert, now, now);
  std::erase_if(entries, [&](const Entry& earlier) { return earlier.labels == entry.labels; });
  entries.push_back(entry);
}

void PostedLabels::end(const std::string& alert, Time ended, Time now) {
  const auto found = entries_.find(alert);
  if (found == entries_.end() || found->second.empty() || found->second.back().ended) return;
  found->second.back().ended = ended;
  found->second.back().forget_at = now + repeat_resolved_for;
}

void PostedLabels::keep_only(const std::set<std::string>& firing, Time now) {
  for (auto& [alert, entries] : entries_) {
    if (!firing.contains(alert)) end(alert, now, now);
    std::erase_if(entries, [&](const Entry& entry) { return entry.ended && entry.forget_at < now; });
  }
}

}  // namespace barkonce::channels
