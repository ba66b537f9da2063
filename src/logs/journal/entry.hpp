#pragma once

#include <memory>

#include "barkonce/detect/journal_fields.hpp"
#include "barkonce/system/systemd.hpp"

// Reads entries of the journal, and finds out from them whether others are missing.
namespace barkonce::logs {

using Journal = std::unique_ptr<sd_journal, decltype(&::sd_journal_close)>;

// Appends the journal's current entry to `messages`.
void read_entry(sd_journal* journal, JournalFields& fields, Messages& messages);

// The fields of an entry's cursor. Before version 254, libsystemd has no other way to get the sequence
// number.
struct JournalCursor {
  std::string sequence;  // The id of the sequence that `number` belongs to.
  std::uint64_t number = 0;
  std::string boot;
  std::chrono::microseconds uptime{};
  Time at;
  std::string hash;

  static std::optional<JournalCursor> read(std::string_view cursor);

  // Entries get new numbers when they move from memory to disk.
  bool is_copy_of(const JournalCursor& other) const { return hash == other.hash && at == other.at; }
  // Whether entries are missing, if this is the first entry left after the removed entry `gone`.
  bool leaves_gap_after(const JournalCursor& gone) const;
};

// Describes the lines that journald reports having dropped, for the units that match these globs.
std::optional<std::string> suppression_notice(const Messages& messages,
                                              const std::vector<std::string>& units);

}  // namespace barkonce::logs
