#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <vector>

struct archive;

namespace barkonce::logs {

// Recognises a compressed file by its first bytes, so that plain files never load libarchive.
constexpr std::size_t compression_magic_size = 10;
bool has_compression_magic(std::string_view first_bytes);

// Verifies the checksum and size in a gzip trailer. libarchive does that for every format except gzip.
class GzipCheck {
 public:
  void add_input(std::string_view bytes);
  void add_output(std::string_view bytes);
  bool failed() const;  // Call it after the last byte.

 private:
  bool gzip_ = false;
  bool multi_member_ = false;  // A second gzip header was seen. The trailer covers only the last member.
  std::string last_;
  std::uint32_t checksum_ = 0;
  std::uint32_t size_ = 0;
};

// Decompresses a stream in any common format. The files of a zip archive are concatenated.
class Decompressor {
 public:
  using Feed = std::function<std::size_t(char* into, std::size_t size)>;  // Returns 0 at the end.

  explicit Decompressor(Feed feed);  // Throws if the library cannot be loaded.
  Decompressor(Decompressor&&) = delete;

  // Returns fewer than `size` bytes only at the end. It rethrows what the feed throws.
  std::size_t read(char* into, std::size_t size);
  bool damaged() const { return damaged_; }  // The stream ended early, or its format is unknown.

 private:
  static ssize_t refill(archive*, void* self, const void** bytes);
  void next_file();

  Feed feed_;
  std::vector<char> input_;
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  GzipCheck gzip_;
  bool ended_ = false;
  bool damaged_ = false;
};

}  // namespace barkonce::logs
