#pragma once

#include "barkonce/detect/block.hpp"

namespace barkonce::detect {

// One parsed line. The parts that it lacks are empty, and all views point into its block.
struct Line {
  std::optional<Time> at;
  std::string_view host;
  std::string_view identifier;
  int pid = 0;
  std::string_view rest;     // The text after the stamp.
  std::string_view message;  // The text after the identifier.
  std::string_view body;     // The message after a second stamp that the program wrote itself.
  const Entry* entry = nullptr;
};

// `line` lies within `block.text`, without its newline.
Line parse_line(const Block& block, std::string_view line);

// Returns the time at which a line counts as written. Returns nothing for a line of a backlog that has no
// stamp or is older than `horizon`, which must be skipped.
std::optional<Time> effective_time(const Block& block, std::string_view line, std::optional<Time> stamp,
                                   Duration horizon);

}  // namespace barkonce::detect
