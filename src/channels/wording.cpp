#include "wording.hpp"

#include <fmt/format.h>

#include "barkonce/model/text.hpp"

namespace barkonce::channels {
namespace {

constexpr Duration noticeable_delay = 1min;

std::string event_title(const Event& event) {
  const auto what = fmt::format("{} on {}", headline(event), event.host);
  const auto mark = severity_icon(event.severity);
  const auto* flapping = event.flapping ? " (flapping)" : "";
  switch (event.type) {
    case EventType::test:
      return fmt::format("🔔 Test message from barkonce on {}", event.host);
    case EventType::recovered:
      return fmt::format("✅ {} has recovered on {}", event.alert, event.host);
    case EventType::action:
      return fmt::format("🔧 Action taken: {}", what);
    default:
      break;
  }
  if (event.ended) return fmt::format("⚪ Over now: {}{}", what, flapping);
  if (event.type == EventType::reminder) return fmt::format("{} Reminder: {}{}", mark, what, flapping);
  if (event.type == EventType::escalated) return fmt::format("{} Escalated: {}{}", mark, what, flapping);
  return fmt::format("{} {}{}", mark, what, flapping);
}

std::string timing(const Event& event, Time now) {
  if (event.ended) {
    return fmt::format("It lasted {}, from {}.", human_duration(std::max(*event.ended - event.since, 0ms)),
                       local_time(event.since));
  }
  if (!is_news_of_failure(event)) return {};
  std::vector<std::string> sentences;
  if (event.type != EventType::firing || now - event.since >= noticeable_delay) {
    sentences.push_back(fmt::format("Failing for {}, since {}.",
                                    human_duration(std::max(now - event.since, 0ms)),
                                    local_time(event.since)));
  }
  if (event.flapping) sentences.emplace_back("It keeps coming back, so it stays on until it has settled.");
  if (event.next_reminder) {
    sentences.push_back(fmt::format("Next reminder in {}.", human_duration(*event.next_reminder)));
  }
  return fmt::to_string(fmt::join(sentences, " "));
}

}  // namespace

std::string headline(const Event& event) {
  return event.finding->headline.empty() ? event.alert + " is failing" : event.finding->headline;
}

std::string_view severity_icon(Severity severity) {
  return std::array{"🔵", "🟡", "🔴"}[static_cast<std::size_t>(severity)];
}

Lines describe_event(const Event& event, Time now) {
  using enum Line::Style;
  const Finding& finding = *event.finding;
  const auto& detail = finding.detail.empty() ? finding.summary : finding.detail;
  const auto cause = finding.cause ? finding.cause->line : "";
  const bool recovered = event.type == EventType::recovered;
  Lines lines{{Line::Style::title, event_title(event)},
              {plain, recovered && !detail.empty() ? "It was: " + detail : detail},
              {code, detail.find(cause) == std::string::npos ? cause : ""},
              {plain, event.note},
              {code, recovered ? "" : finding.command},
              {plain, timing(event, now)}};
  std::erase_if(lines, [](const Line& line) { return line.text.empty(); });
  return lines;
}

std::string dead_letter_sentence(int count) {
  return fmt::format("{} could not be delivered. See: barkonce dead list", counted(count, "new dead letter"));
}

}  // namespace barkonce::channels
