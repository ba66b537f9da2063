#include "lines.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "barkonce/detect/decoder.hpp"

namespace barkonce::logs {

Buffer::Buffer(std::size_t size)
    : memory_(static_cast<char*>(std::aligned_alloc(4096, longest_line + size)), std::free), size_(size) {
  if (!memory_) throw std::bad_alloc();
}

char* Buffer::data() const { return memory_.get() + longest_line; }

std::string_view Lines::take(const Buffer& buffer, std::size_t size) {
  std::string_view bytes(buffer.data(), size);
  if (skipping) {
    const auto end = bytes.find('\n');
    if (end == std::string_view::npos) return {};
    bytes.remove_prefix(end + 1);
    skipping = false;
  }
  if (unfinished.empty()) {
    // A writer that does not append leaves a hole of zeros where its file was truncated.
    bytes.remove_prefix(std::min(bytes.find_first_not_of('\0'), bytes.size()));
    if (constexpr std::string_view mark = "\xEF\xBB\xBF"; bytes.starts_with(mark))
      bytes.remove_prefix(mark.size());
  }
  const auto* const last = static_cast<const char*>(memrchr(bytes.data(), '\n', bytes.size()));
  if (last == nullptr) {
    unfinished += bytes.substr(0, longest_line - unfinished.size());
    skipping = unfinished.size() == longest_line;
    return skipping ? flush(buffer) : "";
  }
  char* const first = buffer.data() + (bytes.data() - buffer.data()) - unfinished.size();
  std::ranges::copy(unfinished, first);
  unfinished = bytes.substr(last + 1 - bytes.data());
  return {first, last + 1};
}

std::string_view Lines::flush(const Buffer& buffer) {
  if (unfinished.empty()) return {};
  char* const first = buffer.data() - unfinished.size();
  std::ranges::copy(unfinished, first);
  *buffer.data() = '\n';
  std::string().swap(unfinished);
  return {first, buffer.data() + 1};
}

}  // namespace barkonce::logs
