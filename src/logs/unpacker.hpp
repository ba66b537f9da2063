#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "checksum.hpp"

struct archive;

namespace barkonce::logs {

// Whether a file that begins so is packed. This spares plain files the loading of the library.
constexpr std::size_t packing_mark_size = 10;
bool begins_packed(std::string_view first_bytes);

// Unpacks a stream of bytes in any common packing. The files of a zip archive follow one another.
class Unpacker {
 public:
  using Feed = std::function<std::size_t(char* into, std::size_t size)>;  // Returns 0 at the end.

  explicit Unpacker(Feed feed);  // Throws if the library cannot be loaded.
  Unpacker(Unpacker&&) = delete;

  // It gives fewer bytes than were wanted only at the end, and passes on what the feed throws.
  std::size_t read(char* into, std::size_t size);
  bool damaged() const { return damaged_; }  // It ended early, or its packing is unknown.

 private:
  static ssize_t refill(archive*, void* self, const void** bytes);
  void next_file();

  Feed feed_;
  std::vector<char> packed_;
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  GzipCheck gzip_;
  bool ended_ = false;
  bool damaged_ = false;
};

}  // namespace barkonce::logs
