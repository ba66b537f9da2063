#pragma once

#include <optional>
#include <string_view>

#include "barkonce/model/time.hpp"

namespace barkonce::detect {

// The fields of a timestamp as a line gives them. Calendar supplies what is missing.
struct ParsedStamp {
  enum class Kind { calendar, since_1970, since_boot };
  Kind kind = Kind::calendar;
  int year = 0;  // It is 0 if the stamp has no year.
  int month = 0;
  int day = 0;
  Duration clock{};                // The time since midnight, since 1970 or since boot, according to `kind`.
  std::optional<Duration> offset;  // It is unset for local time.
  std::size_t end = 0;             // The offset of the rest of the line; 0 if the stamp is not at its start.
};

std::optional<ParsedStamp> find_stamp(std::string_view line);

int month_named(std::string_view word);  // It knows about twenty languages, and returns 0 for no month.

// The offset of a zone such as CEST. Unset for an ambiguous name, which is then taken as local.
std::optional<Duration> zone_named(std::string_view word);

}  // namespace barkonce::detect
