#pragma once

#include <sys/stat.h>

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "barkonce/model/time.hpp"
#include "barkonce/system/descriptor.hpp"

struct gzFile_s;

namespace barkonce::logs {

struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  auto operator<=>(const FileId&) const = default;
};

struct FileState {
  FileId id;
  std::uint64_t size = 0;
  std::int64_t modified = 0;  // Nanoseconds since 1970.
  mode_t mode = 0;
  bool deleted = false;

  Time written() const { return Time(Duration(modified / 1'000'000)); }
  bool operator==(const FileState&) const = default;
};

std::optional<FileState> state_of(const std::string& path);  // Sets errno on failure.

// An open file, read by offset. The offsets of a `.gz` file count its uncompressed bytes.
class File {
 public:
  // Sets errno on failure. It never waits for a writer.
  static std::optional<File> open(const std::string& path);

  FileState state() const;
  bool compressed() const { return gzip_ != nullptr; }
  bool pipe() const { return pipe_; }

  std::size_t read(std::uint64_t offset, char* into, std::size_t size) const;  // Throws if the disk fails.
  std::string bytes(std::uint64_t offset, std::size_t size) const;

 private:
  Descriptor descriptor_;
  std::shared_ptr<gzFile_s> gzip_;
  bool pipe_ = false;
};

}  // namespace barkonce::logs
