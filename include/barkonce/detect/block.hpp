#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "barkonce/detect/stamp.hpp"

namespace barkonce {

// The fields that a structured log, such as the journal, has for a message besides its text.
struct Entry {
  std::size_t offset = 0;  // Where its lines begin in the block.
  std::optional<Time> at;
  std::string host;
  std::string identifier;  // The syslog identifier.
  int pid = 0;
  std::string unit;       // The unit or container that wrote it.
  std::string container;  // The id of that container.
  std::string about;      // The unit that a service manager's message is about.
  std::string user;       // The id of the user whose service manager wrote it.
  bool manager = false;   // Trusted fields show that a service manager wrote it.
};

// Whole lines of one log, each with its newline. A block owns nothing, so a reader must copy what it keeps.
struct Block {
  std::string_view text;
  std::span<const Entry> entries;  // Empty for plain text, whose lines have their own prefixes.
  std::string_view source;         // A path, or a word such as `journal`.
  TimestampReader& timestamps;
  bool backlog = false;  // The lines were written before barkonce first saw this log.
};

// Owns the text and the entries for a block of structured messages.
struct Messages {
  std::string text;
  std::vector<Entry> entries;

  void add(Entry entry, std::string_view message);
  void clear();
};

// Replaces non-breaking spaces, which a log pasted from a web page has. The result may point into `storage`.
std::string_view with_plain_spaces(std::string_view text, std::string& storage);

std::size_t count_lines(std::string_view text);
// Removes the last of at least one whole line, and returns it without its newline.
std::string_view take_last_line(std::string_view& lines);

// `line` lies within `block.text`, without its newline.
std::optional<Time> stamp_of(const Block& block, std::string_view line);

}  // namespace barkonce
