#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/system/loop.hpp"
#include "output.hpp"
#include "replay.hpp"

namespace barkonce::cli {
namespace {

constexpr int bar_cells = 60;

std::string repeated_cell(std::string_view cell, int count) {
  std::string text;
  while (count-- > 0) text += cell;
  return text;
}

std::string log_time(const logs::RecordingSummary& recording, Time at) {
  if (recording.since_boot) return fmt::format("{:>19}", human_duration(at.time_since_epoch()) + " in");
  return recording.first ? local_time(at) : "";
}

// The whole recording from left to right, filled where the alert was failing.
std::string failing_bar(const logs::RecordingSummary& recording, const ReplayedAlert& alert) {
  const Duration span = std::max<Duration>(*recording.last - *recording.first, 1ms);
  const auto cell = [&](Time at) {
    return std::clamp<std::int64_t>((at - *recording.first) * bar_cells / span, 0, bar_cells - 1);
  };
  std::string text;
  for (int index = 0; index < bar_cells; ++index) {
    const bool failing = std::ranges::any_of(alert.failing, [&](const auto& interval) {
      return cell(interval.first) <= index && index <= cell(interval.second);
    });
    text += failing ? "█" : "·";
  }
  return text;
}

std::string replay_heading(const ReplayedAlert& alert) {
  auto text = counted(alert.tally.count, alert.loop ? "restart" : "matching line");
  if (alert.tally.gave_up) text += ", given up on";
  if (const auto& cause = alert.finding.cause; cause && alert.loop)
    text += fmt::format(", cause: {}", name_of(cause->kind));
  return fmt::format("{}, {}", text, alert.recovered ? "over" : "still failing at the end");
}

void print_replayed_alert(const logs::RecordingSummary& recording, const std::string& key,
                          const ReplayedAlert& alert) {
  const Colour colour = alert.recovered ? Colour::yellow : Colour::red;
  print_line(fmt::format("\n{}  {}", coloured(printable(key), Colour::bold),
                         coloured(replay_heading(alert), colour)));
  if (recording.first && recording.last) print_line("  " + coloured(failing_bar(recording, alert), colour));
  const Finding& finding = alert.finding;
  print_line("  " + printable(finding.detail));
  if (finding.cause && !finding.cause->line.empty()) print_line("  > " + finding.cause->line);
  if (!finding.command.empty()) print_line("  $ " + printable(finding.command));
  const auto unlisted = alert.events - std::ssize(alert.listed_events);
  for (const auto& event : alert.listed_events) {
    if (unlisted > 0 && &event == &alert.listed_events.back())
      print_line(coloured(fmt::format("  … {} more", unlisted), Colour::dim));
    const auto state = event.suppressed_by ? fmt::format(" (held: {})", name_of(*event.suppressed_by))
                       : event.sent        ? ""
                                           : " (no message)";
    const auto line = fmt::format("{}  {}{}{}", log_time(recording, event.at), name_of(event.type),
                                  event.flapping ? ", flapping" : "", state);
    print_line("  " + coloured(recording.first ? line : trim(line), Colour::dim));
  }
}

std::string conclusion(const ReplayResult& replayed) {
  const auto* const noun = replayed.loops_only ? "crash loop" : "alert";
  if (!replayed.alerts.empty()) {
    return fmt::format("{}; barkonce would have sent {}.", counted(std::ssize(replayed.alerts), noun),
                       counted(replayed.messages(), "message"));
  }
  return replayed.warnings.empty() ? fmt::format("No {}s.", noun)
                                   : "Nothing was found, but see the warnings above.";
}

}  // namespace

void print_replay(const ReplayResult& replayed) {
  const logs::RecordingSummary& recording = replayed.recording;
  auto read = counted(static_cast<std::int64_t>(recording.lines), "line");
  if (recording.first && recording.last) {
    read += recording.since_boot
                ? ", timed from boot"
                : fmt::format(", from {} to {}", local_time(*recording.first), local_time(*recording.last));
  }
  print_line(read);
  std::vector<const std::pair<const std::string, ReplayedAlert>*> sorted;
  sorted.reserve(replayed.alerts.size());
  for (const auto& alert : replayed.alerts) sorted.push_back(&alert);
  std::ranges::stable_sort(sorted, {},
                           [](const auto* alert) { return alert->second.listed_events.front().at; });
  for (const auto* alert : sorted) print_replayed_alert(recording, alert->first, alert->second);
  print_line("");
  for (const auto& warning : replayed.warnings)
    print_line(coloured(fmt::format("Warning: {}.", printable(warning)), Colour::yellow));
  print_line(coloured(conclusion(replayed), Colour::bold));
}

void print_replay_json(const ReplayResult& replayed) {
  Json alerts = Json::array();
  for (const auto& [key, alert] : replayed.alerts) {
    const Tally& tally = alert.tally;
    Json row = alert.loop ? Json{{"alert", key},
                                 {"service", tally.service},
                                 {"restarts", tally.count},
                                 {"gave_up", tally.gave_up}}
                          : Json{{"alert", key}, {"instance", tally.instance}, {"matches", tally.count}};
    const auto& cause = alert.finding.cause;
    row.update({{"messages", alert.messages},
                {"first", rfc3339(tally.first)},
                {"last", rfc3339(tally.last)},
                {"over", alert.recovered},
                {"cause", cause ? Json{{"class", cause->kind}, {"line", cause->line}} : Json()},
                {"summary", alert.finding.summary},
                {"detail", alert.finding.detail},
                {"command", alert.finding.command}});
    alerts.push_back(std::move(row));
  }
  print_json({{"lines", replayed.recording.lines},
              {"messages", replayed.messages()},
              {"alerts", alerts},
              {"warnings", replayed.warnings}});
  for (const auto& warning : replayed.warnings) fmt::print(stderr, "Warning: {}.\n", printable(warning));
}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::show(std::uint64_t done, std::uint64_t total) {
  constexpr int cells = 30;
  constexpr double megabyte = 1e6;
  if (!next_) next_ = isatty(STDERR_FILENO) != 0 ? steady_time() + 200ms : Duration::max();
  if (steady_time() < *next_) return;
  next_ = steady_time() + 100ms;
  drawn_ = true;
  if (total == 0) return fmt::print(stderr, "\r{:.0f} MB read", double(done) / megabyte);
  const double share = std::min(1.0, double(done) / double(total));
  const int filled = static_cast<int>(share * cells);
  fmt::print(stderr, "\r{}{} {:3.0f}% of {:.0f} MB", repeated_cell("█", filled),
             repeated_cell("·", cells - filled), share * 100, double(total) / megabyte);
}

}  // namespace barkonce::cli
