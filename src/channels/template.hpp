#pragma once

#include "barkonce/channels/channel.hpp"

namespace barkonce::channels {

// A user's text with `{placeholders}` for the fields of an event.
class Template {
 public:
  using Escape = std::string (*)(std::string_view);

  // Reads `template`. An unknown placeholder is recorded as an error in `section`.
  static std::optional<Template> read(const config::Section& section);

  std::string fill(const Event& event, Time now, Escape escape) const;

 private:
  struct Piece {
    std::string literal;
    std::string placeholder;  // Follows the literal; empty at the end.
  };
  std::vector<Piece> pieces_;
};

// Every placeholder but `labels.NAME`, with its value.
Pairs fields_of(const Event& event, Time now);

}  // namespace barkonce::channels
