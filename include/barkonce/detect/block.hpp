#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "barkonce/detect/stamp.hpp"

namespace barkonce {

// What a structured log, such as the journal, knows of a message besides its text.
struct Entry {
  std::size_t offset = 0;  // Where its lines begin in the block.
  std::optional<Time> at;
  std::string host;
  std::string speaker;  // The syslog identifier.
  int pid = 0;
  std::string unit;       // The unit or container that wrote it.
  std::string container;  // The id of that container.
  std::string about;      // The unit that the service manager speaks of.
  std::string user;       // The id of the user whose service manager speaks.
  bool manager = false;   // It is proven to come from a service manager.
};

// Whole lines of one log, each with its newline.
struct Block {
  std::string_view text;
  std::span<const Entry> entries;  // Empty for plain text, whose lines have their own prefixes.
  std::string_view source;         // A path, or a word such as `journal`.
  Calendar& calendar;
  bool backlog = false;  // It was there before barkonce first saw this log.
};

// Collects messages into a block.
struct Messages {
  std::string text;
  std::vector<Entry> entries;

  void add(Entry entry, std::string_view message);
  void clear();
};

// A log that was pasted from a web page has non-breaking spaces. The result lies in `room` if it had any.
std::string_view with_plain_spaces(std::string_view text, std::string& room);

std::size_t count_lines(std::string_view text);
std::string_view take_last_line(std::string_view& lines);  // Of at least one whole line; without its newline.

// `line` lies within `block.text`, without its newline.
std::optional<Time> stamp_of(const Block& block, std::string_view line);

}  // namespace barkonce
