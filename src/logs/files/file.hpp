#pragma once

#include <sys/stat.h>

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "barkonce/system/descriptor.hpp"
#include "barkonce/system/loop.hpp"

namespace barkonce::logs {

// Limits the work of one poll. It is checked after each step, so every poll makes some progress.
struct PollBudget {
  static constexpr std::uint64_t most_bytes = 32 << 20;

  Duration deadline = steady_time() + 250ms;
  std::uint64_t bytes = 0;

  bool exhausted() const { return bytes >= most_bytes || steady_time() >= deadline; }
};

struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  auto operator<=>(const FileId&) const = default;
};

inline Time time_of_file(std::int64_t nanoseconds) { return Time(Duration(nanoseconds / 1'000'000)); }

struct FileState {
  FileId id;
  std::uint64_t size = 0;
  std::int64_t modified = 0;  // The mtime, in nanoseconds since 1970.
  std::int64_t changed = 0;   // The ctime, which a rename or chmod also changes.
  mode_t mode = 0;

  Time written() const { return time_of_file(modified); }
  bool unchanged_from(const FileState& other) const {
    return size == other.size && modified == other.modified && changed == other.changed;
  }
};

std::optional<FileState> state_of(const std::string& path);  // Sets errno on failure.

// An open file, read by offset. A compressed file is decompressed, and its offsets count decompressed bytes.
class File {
 public:
  // Reading these is always cheap, even if it is compressed.
  static constexpr std::size_t first_bytes = 64 << 10;

  // Sets errno on failure. It never waits for a writer.
  static std::optional<File> open(const std::string& path);

  FileState state() const;
  std::string current_path() const;  // Returns its path from the kernel, which follows renames.
  bool compressed() const { return decompressed_ != nullptr; }
  bool pipe() const { return pipe_; }

  std::size_t read(std::uint64_t offset, char* into, std::size_t size) const;  // Throws if the disk fails.
  std::string bytes(std::uint64_t offset, std::size_t size) const;

  // Decompresses up to `offset`, so that the bytes just before it are cheap to read. Returns false if the
  // budget ran out first.
  bool seek(std::uint64_t offset, const PollBudget& budget) const;
  std::optional<std::uint64_t> decompressed_size() const;  // It is known once the end has been reached.
  bool damaged() const;                                    // Whether the compressed data ended early.

 private:
  class DecompressedCache;

  Descriptor descriptor_;
  std::shared_ptr<DecompressedCache> decompressed_;
  bool pipe_ = false;
};

}  // namespace barkonce::logs
