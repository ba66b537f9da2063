#pragma once

#include <sys/stat.h>

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "barkonce/model/time.hpp"
#include "barkonce/system/descriptor.hpp"

namespace barkonce::logs {

struct Slice;

struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  auto operator<=>(const FileId&) const = default;
};

inline Time time_of_file(std::int64_t nanoseconds) { return Time(Duration(nanoseconds / 1'000'000)); }

struct FileState {
  FileId id;
  std::uint64_t size = 0;
  std::int64_t modified = 0;  // Nanoseconds since 1970.
  std::int64_t changed = 0;   // The same, but a new name or mode counts too.
  mode_t mode = 0;
  bool deleted = false;

  Time written() const { return time_of_file(modified); }
  bool unchanged_from(const FileState& other) const {
    return size == other.size && modified == other.modified && changed == other.changed;
  }
};

std::optional<FileState> state_of(const std::string& path);  // Sets errno on failure.

// An open file, read by offset. The offsets of a packed file count its unpacked bytes.
class File {
 public:
  static constexpr std::size_t first_bytes = 64 << 10;  // These are always at hand, even if it is packed.

  // Sets errno on failure. It never waits for a writer.
  static std::optional<File> open(const std::string& path);

  FileState state() const;
  std::string present_path() const;  // As the kernel knows it, however the file was moved.
  bool packed() const { return unpacked_ != nullptr; }
  bool pipe() const { return pipe_; }

  std::size_t read(std::uint64_t offset, char* into, std::size_t size) const;  // Throws if the disk fails.
  std::string bytes(std::uint64_t offset, std::size_t size) const;

  // Unpacks up to `offset`, so that what lies just before it is at hand. False if the slice ended first.
  bool reach(std::uint64_t offset, const Slice& slice) const;
  std::optional<std::uint64_t> unpacked_size() const;  // Known once its end has been reached.
  bool damaged() const;                                // That end came too early.

 private:
  class Unpacked;

  Descriptor descriptor_;
  std::shared_ptr<Unpacked> unpacked_;
  bool pipe_ = false;
};

}  // namespace barkonce::logs
