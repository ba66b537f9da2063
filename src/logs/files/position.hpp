#pragma once

#include <limits>
#include <span>

#include "file.hpp"

namespace barkonce::logs {

std::uint32_t checksum(std::string_view bytes);  // CRC-32.
std::string_view last_bytes(std::string_view bytes, std::size_t count);

// How far a log has been read, with checksums that identify the same content under any name or inode.
// The names of the members are keys in the checkpoint.
struct Position {
  static constexpr std::uint64_t sample = 256;  // A checksum covers at most this many bytes.
  static constexpr std::uint64_t all = std::numeric_limits<std::uint64_t>::max();

  std::uint64_t read = 0;        // The offset of the next byte.
  std::uint64_t unfinished = 0;  // This many bytes before it belong to a line that has no newline yet.
  bool skipping = false;         // Those bytes continue a line that was too long and was split.
  std::uint64_t backlog = 0;     // The bytes before this offset existed when barkonce first saw the log.
  std::uint32_t head = 0;        // The checksum of the first bytes read.
  std::uint32_t tail = 0;        // The checksum of the last bytes read.
  std::uint32_t line = 0;        // The checksum of the last line within those last bytes.

  void set_checksums(std::string_view first, std::string_view last);
  bool head_matches(std::string_view first_bytes) const;
  bool head_matches(const File& file) const { return head_matches(file.bytes(0, std::min(read, sample))); }
  bool tail_matches(const File& file) const;
  bool matches(const File& file) const { return head_matches(file) && tail_matches(file); }
};

// Whether a program could write the first `size` bytes of the file again: they are few, and have no
// timestamp.
bool repeatable(const File& file, std::uint64_t size);

// Searches a trimmed or edited log for the last lines read at the earlier positions. Returns their end, or 0.
std::uint64_t find_last_read(const File& file, std::span<const Position> earlier);

}  // namespace barkonce::logs
