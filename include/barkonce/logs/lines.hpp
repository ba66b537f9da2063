#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace barkonce::logs {

// A buffer for reading logs. It is page-aligned, which makes the kernel's copy several times faster. It has
// room before the data for the start of an unfinished line, and room after it for `cut_mark`.
class ReadBuffer {
 public:
  static constexpr std::size_t default_size = 256 << 10;  // This fits the processor's cache.

  explicit ReadBuffer(std::size_t size = default_size);
  char* data() const;
  std::size_t size() const { return size_; }

 private:
  std::unique_ptr<char, void (*)(void*)> storage_;
  std::size_t size_;
};

std::string_view without_byte_order_mark(std::string_view text);

// Cuts a stream of bytes into whole lines.
struct LineSplitter {
  std::string unfinished;
  bool continued = false;  // `unfinished` continues a line that was too long, and begins with `cut_mark`.

  // Both return whole lines with their newlines, as a view into `buffer`.
  std::string_view take(const ReadBuffer& buffer, std::size_t size);
  std::string_view flush(const ReadBuffer& buffer);
};

}  // namespace barkonce::logs
