#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace barkonce::logs {

// Where bytes are read to. It is page-aligned, which makes the kernel's copy several times faster, and
// has room before it for the start of a line that the last read cut, and after it for the end of a piece.
class Buffer {
 public:
  static constexpr std::size_t usual_size = 256 << 10;  // It stays in the processor's cache.

  explicit Buffer(std::size_t size = usual_size);
  char* data() const;
  std::size_t size() const { return size_; }

 private:
  std::unique_ptr<char, void (*)(void*)> memory_;
  std::size_t size_;
};

std::string_view without_byte_order_mark(std::string_view text);

// Cuts a stream of bytes into whole lines.
struct Lines {
  std::string unfinished;
  bool continued = false;  // That is a later piece of a long line, and begins with `cut_mark`.

  // Both give whole lines, each with its newline, which lie in `buffer`.
  std::string_view take(const Buffer& buffer, std::size_t size);
  std::string_view flush(const Buffer& buffer);
};

}  // namespace barkonce::logs
