#pragma once

#include "barkonce/detect/block.hpp"

namespace barkonce::detect {

// One line, taken apart. Whatever it does not say is empty.
struct Line {
  std::optional<Time> at;
  std::string_view host;
  std::string_view speaker;
  int pid = 0;
  std::string_view rest;     // After its stamp.
  std::string_view message;  // After its speaker too.
  std::string_view body;     // After the stamp that the speaker wrote itself, too.
  const Entry* entry = nullptr;
};

// `line` lies within `block.text`, without its newline.
Line parse_line(const Block& block, std::string_view line);

// When a line counts as written. Unset if it is to be skipped: it was there before barkonce first saw
// the log, and has no stamp or one more than `horizon` ago.
std::optional<Time> judged_at(const Block& block, std::string_view line, std::optional<Time> stamp,
                              Duration horizon);

}  // namespace barkonce::detect
