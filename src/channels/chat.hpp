#pragma once

#include "template.hpp"
#include "wording.hpp"

namespace barkonce::channels {

using LineFormatter = std::string (*)(const Line&);  // Escapes one line and adds the service's markup.
std::string as_plain_text(const Line& line);
std::string join_lines(const Lines& lines, LineFormatter format);

// Puts a zero-width space into links, tags and group mentions, such as @everyone or <at user_id="all">.
std::string without_mentions(const Line& line);

struct Markup {
  enum class Unit : std::uint8_t { utf16, bytes };
  std::size_t limit;  // Of the whole message, markup included.
  Unit unit = Unit::utf16;
  LineFormatter format = as_plain_text;
};

// The text of a message for people, in the built-in wording or the user's `template`.
class ChatText {
 public:
  ChatText() = default;
  explicit ChatText(const config::Section& section) : template_(Template::read(section)) {}

  std::string write(const Notification& notification, const Markup& markup) const;

 private:
  Lines compose(const Notification& notification, std::size_t detailed) const;

  std::optional<Template> template_;
};

bool is_quiet(const Notification& notification);
Severity worst_severity(const Notification& notification);
std::string notification_id(const Notification& notification);  // The same for every retry.

}  // namespace barkonce::channels
