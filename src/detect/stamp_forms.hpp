#pragma once

#include <optional>
#include <string_view>

#include "barkonce/model/time.hpp"

namespace barkonce::detect {

// A time as a line spells it.
struct Written {
  enum class Kind { calendar, since_1970, since_boot };
  Kind kind = Kind::calendar;
  int year = 0;  // 0: not given.
  int month = 0;
  int day = 0;
  Duration clock{};                // Since midnight, or as `kind` says.
  std::optional<Duration> offset;  // Unset: local.
  std::size_t end = 0;             // Where the line goes on; 0 if the stamp is somewhere inside it.
};

std::optional<Written> find_stamp(std::string_view line);

int month_named(std::string_view word);  // In any of some twenty languages; 0 if it is none.

// The offset of a zone such as CEST. Unset for an ambiguous name, which is then taken as local.
std::optional<Duration> zone_named(std::string_view word);

}  // namespace barkonce::detect
