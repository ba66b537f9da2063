#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>
#include <unordered_map>

#include "barkonce/model/text.hpp"
#include "wording.hpp"

namespace barkonce::channels {
namespace {

constexpr std::size_t causes_per_check = 5;  // With more, causes are grouped only by their class.
constexpr std::size_t names_per_group = 10;
constexpr std::size_t names_in_last_line = 100;

// An alert is `over` if it both fired and recovered before any message announced it.
enum class DigestState : std::uint8_t { firing, reminder, over, recovered, other };  // Worst first.

struct Item {
  const Event* event;
  DigestState state;
};

struct Group {
  DigestState state;
  std::vector<const Event*> events;
  const Event& first() const { return *events.front(); }
};

DigestState state_of(const Event& event) {
  if (event.type == EventType::recovered) return DigestState::recovered;
  if (!is_news_of_failure(event)) return DigestState::other;
  if (event.ended) return DigestState::over;
  return event.type == EventType::reminder ? DigestState::reminder : DigestState::firing;
}

// Returns one item for each alert, with its state after all of these events.
std::vector<Item> latest_per_alert(const std::vector<const Event*>& events) {
  std::vector<Item> items;
  std::unordered_map<std::string, std::size_t> indexes;
  for (const Event* event : events) {
    const Item item{event, state_of(*event)};
    if (item.state == DigestState::other) {
      items.push_back(item);
      continue;
    }
    const auto [index, is_new] = indexes.try_emplace(event->alert, items.size());
    Item& known = is_new ? items.emplace_back(item) : items[index->second];
    const bool unannounced = known.state == DigestState::firing || known.state == DigestState::over;
    if (unannounced && item.state == DigestState::recovered) {
      known.state = DigestState::over;
    } else if (!unannounced || item.state != DigestState::reminder) {
      known = item;
    }
  }
  return items;
}

CauseClass cause_class_of(const Event& event) {
  return event.finding->cause ? event.finding->cause->kind : CauseClass::unknown;
}

std::string_view cause_line_of(const Event& event) {
  return event.finding->cause ? std::string_view(event.finding->cause->line) : std::string_view();
}

std::vector<Group> grouped(const std::vector<Item>& items) {
  using Key = std::tuple<DigestState, Severity, std::string_view, CauseClass>;
  std::map<Key, std::map<std::string_view, std::vector<const Event*>>> sorted;
  for (const auto& [event, state] : items) {
    sorted[{state, event->severity, event->check(), cause_class_of(*event)}][cause_line_of(*event)].push_back(
        event);
  }
  std::vector<Group> groups;
  for (const auto& [key, by_line] : sorted) {
    for (bool first = true; const auto& [line, events] : by_line) {
      if (std::exchange(first, false) || by_line.size() <= causes_per_check)
        groups.push_back({std::get<0>(key)});
      groups.back().events.insert(groups.back().events.end(), events.begin(), events.end());
    }
  }
  std::ranges::stable_sort(groups, std::greater{}, [](const Group& group) {
    return std::tuple(group.state <= DigestState::reminder, group.state == DigestState::over,
                      group.first().severity, group.state == DigestState::firing,
                      cause_class_of(group.first()), group.events.size());
  });
  return groups;
}

std::string truncated_list(std::vector<std::string> names, std::size_t limit) {
  const auto total = names.size();
  names.resize(std::min(total, limit));
  return fmt::format("{}{}", fmt::join(names, ", "),
                     total > limit ? fmt::format(" and {} more", total - limit) : "");
}

std::string prefix_of(const Group& group) {
  const std::string prefix(severity_icon(group.first().severity));
  return std::array<std::string, 5>{prefix, prefix + " Reminder:", "⚪ Over now:", "✅ Recovered:",
                                    "🔧"}[static_cast<std::size_t>(group.state)];
}

std::string group_line(const Group& group) {
  const Event& event = group.first();
  if (group.events.size() > 1) {
    std::vector<std::string> names;
    names.reserve(group.events.size());
    for (const Event* member : group.events) names.emplace_back(member->instance());
    return fmt::format("{} {} × {}: {}", prefix_of(group), event.check(), names.size(),
                       truncated_list(names, names_per_group));
  }
  if (group.state == DigestState::recovered) return fmt::format("{} {}", prefix_of(group), event.alert);
  std::string_view summary = event.finding->summary;
  if (const auto own = event.alert + ": "; summary.starts_with(own)) summary.remove_prefix(own.size());
  return fmt::format("{} {}{}: {}{}{}", prefix_of(group), event.alert, event.flapping ? " (flapping)" : "",
                     summary, event.note.empty() ? "" : ". ", event.note);
}

void describe_group(const Group& group, Lines& lines) {
  lines.push_back({Line::Style::plain, group_line(group)});
  if (group.state == DigestState::recovered) return;
  const Event& event = group.first();
  const bool several = group.events.size() > 1;
  const auto line = cause_line_of(event);
  if (!line.empty() && (several || event.finding->summary.find(line) == std::string::npos)) {
    lines.push_back({Line::Style::code, std::string(line)});
  } else if (several) {
    lines.push_back({Line::Style::plain, fmt::format("{}: {}", event.instance(), event.finding->summary)});
  }
}

std::string rest_line(std::span<const Group> groups) {
  std::vector<std::string> names;
  std::size_t total = 0;
  for (const auto& group : groups) {
    const auto count = group.events.size();
    total += count;
    names.push_back(count > 1 ? fmt::format("{} × {}", group.first().check(), count) : group.first().alert);
    if (group.state == DigestState::over || group.state == DigestState::recovered) names.back() += " (over)";
  }
  return fmt::format("And {} more, all in the history: {}", total, truncated_list(names, names_in_last_line));
}

std::string digest_title(const std::vector<Group>& groups, const std::string& host) {
  std::array<std::int64_t, 5> counts{};
  std::vector<std::string_view> checks;
  for (const auto& group : groups) {
    counts[static_cast<std::size_t>(group.state)] += std::ssize(group.events);
    const auto check = group.first().check();
    if (checks.size() <= 3 && std::ranges::count(checks, check) == 0) checks.push_back(check);
  }
  if (checks.size() > 3) checks.back() = "…";
  const std::array phrases{counted(counts[0], "alert"), counted(counts[1], "reminder"),
                           fmt::format("{} over", counts[2]), fmt::format("{} recovered", counts[3]),
                           counted(counts[4], "notice")};
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) parts.push_back(phrases[i]);
  }
  const auto prefix = prefix_of(groups.front());
  return fmt::format("{} {} on {}: {}", prefix.substr(0, prefix.find(' ')), fmt::join(parts, ", "), host,
                     fmt::join(checks, ", "));
}

}  // namespace

Lines describe_digest(const Notification& notification, std::size_t detailed) {
  const auto groups = grouped(latest_per_alert(notification.events));
  if (groups.empty()) return {{Line::Style::title, "barkonce on " + notification.host}};
  Lines lines{{Line::Style::title, digest_title(groups, notification.host)}};
  detailed = std::min(detailed, groups.size());
  for (const auto& group : std::span(groups).first(detailed)) describe_group(group, lines);
  if (detailed < groups.size()) {
    lines.push_back({Line::Style::plain, rest_line(std::span(groups).subspan(detailed))});
  }
  return lines;
}

}  // namespace barkonce::channels
