#include "chat.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "barkonce/model/crypto.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce::channels {
namespace {

constexpr std::size_t max_groups = 20;
constexpr std::size_t readable_width = 200;  // A digest drops groups before its lines get shorter than this.
constexpr std::size_t min_width = 16;

std::string as_is(std::string_view text) { return std::string(text); }

}  // namespace

std::string as_plain_text(const Line& line) { return line.text; }

std::string without_mentions(const Line& line) {
  static const RE2 mentions(
      R"((?i)(@)(everyone|here|channel|all\b|所有人)|(<)(/?(?:at?|[bius])\b)|(\])(\())");
  std::string text = line.text;
  RE2::GlobalReplace(&text, mentions, "\\1\\3\\5\u200B\\2\\4\\6");
  return text;
}

std::string join_lines(const Lines& lines, LineFormatter format) {
  std::string text;
  for (const auto& line : lines) text += (text.empty() ? "" : "\n") + format(line);
  return text;
}

Lines ChatText::compose(const Notification& notification, std::size_t detailed) const {
  Lines lines;
  if (notification.events.size() != 1) {
    lines = describe_digest(notification, detailed);
  } else if (const auto text =
                 template_ ? template_->fill(*notification.events[0], notification.now, as_is) : "";
             !trim(text).empty()) {
    for (const auto line : split(trim(text), '\n')) lines.push_back({Line::Style::plain, std::string(line)});
  } else {
    lines = describe_event(*notification.events[0], notification.now);
  }
  if (notification.new_dead_letters > 0) {
    lines.push_back({Line::Style::plain, dead_letter_sentence(notification.new_dead_letters)});
  }
  for (auto& line : lines) line.text = printable(line.text);
  return lines;
}

// Lines are cut before they are formatted, so that no cut falls inside a tag or an escape.
std::string ChatText::write(const Notification& notification, const Markup& markup) const {
  std::size_t detailed = notification.events.size() > 1 ? max_groups : 1;
  Lines lines = compose(notification, detailed);
  for (std::size_t width = markup.limit;;) {
    for (auto& line : lines) line.text = cut_utf16(line.text, width);
    auto text = join_lines(lines, markup.format);
    if ((markup.unit == Markup::Unit::bytes ? text.size() : utf16_length(text)) <= markup.limit) return text;
    if (width <= readable_width && detailed > 1) {
      lines = compose(notification, detailed /= 2);
    } else if (width > min_width) {
      width = width * 3 / 4;
    } else {
      lines.pop_back();
    }
  }
}

bool is_quiet(const Notification& notification) {
  return std::ranges::all_of(notification.events, &Event::quiet);
}

Severity worst_severity(const Notification& notification) {
  Severity worst = Severity::info;
  for (const Event* event : notification.events) {
    if (is_news_of_failure(*event) && !event->ended) worst = std::max(worst, event->severity);
  }
  return worst;
}

std::string notification_id(const Notification& notification) {
  if (notification.events.size() == 1) return notification.events[0]->id;
  std::string ids;
  for (const Event* event : notification.events) ids += event->id;
  return "dig_" + hex(sha256(ids).substr(0, 16));
}

}  // namespace barkonce::channels
