#include "barkonce/logs/lines.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "barkonce/detect/decoder.hpp"

namespace barkonce::logs {

ReadBuffer::ReadBuffer(std::size_t size)
    : storage_(static_cast<char*>(std::aligned_alloc(4096, longest_line + size + 4096)), std::free),
      size_(size) {
  if (!storage_) throw std::bad_alloc();
}

char* ReadBuffer::data() const { return storage_.get() + longest_line; }

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string_view LineSplitter::take(const ReadBuffer& buffer, std::size_t size) {
  std::string_view bytes(buffer.data(), size);
  if (unfinished.empty()) {
    // A writer that does not append leaves a hole of zeros where its file was truncated.
    bytes.remove_prefix(std::min(bytes.find_first_not_of('\0'), bytes.size()));
    bytes = without_byte_order_mark(bytes);
  }
  const auto* const last = static_cast<const char*>(memrchr(bytes.data(), '\n', bytes.size()));
  if (last == nullptr && unfinished.size() + bytes.size() <= longest_line) {
    unfinished += bytes;
    return {};
  }
  char* const first = buffer.data() + (bytes.data() - buffer.data()) - unfinished.size();
  std::ranges::copy(unfinished, first);
  continued = last == nullptr;
  if (continued) {
    unfinished = piece_after({first, buffer.data() + size});
    char* const end = std::ranges::copy(cut_mark, buffer.data() + size).out;
    *end = '\n';
    return {first, end + 1};
  }
  unfinished = bytes.substr(last + 1 - bytes.data());
  return {first, last + 1};
}

std::string_view LineSplitter::flush(const ReadBuffer& buffer) {
  if (unfinished.empty()) return {};
  char* const first = buffer.data() - unfinished.size();
  std::ranges::copy(unfinished, first);
  *buffer.data() = '\n';
  std::string().swap(unfinished);
  continued = false;
  return {first, buffer.data() + 1};
}

}  // namespace barkonce::logs
