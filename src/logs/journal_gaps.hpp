#pragma once

#include <cstdint>

#include "barkonce/detect/block.hpp"

// How to tell that entries of the journal are missing.
namespace barkonce::logs {

// Where an entry stands, as its cursor says. Before version 254, libsystemd gives its number in no other way.
struct JournalPlace {
  std::string series;  // journald counts its entries, and this names the count.
  std::uint64_t number = 0;
  std::string boot;
  std::chrono::microseconds uptime{};
  Time at;
  std::string hash;

  static std::optional<JournalPlace> read(std::string_view cursor);

  // Entries get new numbers when they move from memory to disk.
  bool is_copy_of(const JournalPlace& other) const { return hash == other.hash && at == other.at; }
  bool leaves_gap_after(const JournalPlace& gone) const;  // This is the first entry that is left after it.
};

// What journald says that it dropped, of the units that these globs match.
std::optional<std::string> suppressed(const Messages& messages, const std::vector<std::string>& units);

}  // namespace barkonce::logs
