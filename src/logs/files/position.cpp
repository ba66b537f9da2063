#include "position.hpp"

#include <zlib.h>

#include <algorithm>

namespace barkonce::logs {
namespace {

constexpr std::uint64_t most_repeated = 64 << 10;
constexpr std::uint64_t most_searched = 8 << 20;

std::string_view last_line_of(std::string_view bytes) {
  return bytes.substr(bytes.substr(0, bytes.size() - 1).rfind('\n') + 1);
}

// A time of day alone proves nothing, since a nightly job prints the same one each night.
bool has_date_and_time(std::string_view text) {
  constexpr std::string_view shape = "0 00:00:00";
  const auto fits = [](char c, char wanted) {
    if (wanted == '0') return c >= '0' && c <= '9';
    return c == wanted || (wanted == ' ' && (c == 'T' || c == ':' || c == '_'));
  };
  return !std::ranges::search(text, shape, fits).empty();
}

// The last line may occur twice, so a match whose preceding bytes also agree is preferred.
std::uint64_t end_of_last_read(std::string_view text, const Position& known) {
  std::uint64_t first = 0;
  for (auto newline = text.find('\n'); newline != std::string_view::npos;
       newline = text.find('\n', newline + 1)) {
    const auto end = newline + 1;
    const auto size = std::min<std::uint64_t>({end, known.read, Position::sample});
    const auto tail = text.substr(end - size, size);
    const auto line = last_line_of(tail);
    if (checksum(line) != known.line) continue;
    if (checksum(tail) == known.tail && has_date_and_time(tail)) return end;
    if (first == 0 && has_date_and_time(line)) first = end;
  }
  return first;
}

}  // namespace

std::uint32_t checksum(std::string_view bytes) {
  return crc32(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string_view last_bytes(std::string_view bytes, std::size_t count) {
  return bytes.substr(bytes.size() - std::min(bytes.size(), count));
}

void Position::set_checksums(std::string_view first, std::string_view last) {
  head = checksum(first);
  tail = checksum(last);
  line = checksum(last_line_of(last));
}

bool Position::head_matches(std::string_view first_bytes) const {
  const auto size = std::min(read, sample);
  return first_bytes.size() >= size && checksum(first_bytes.substr(0, size)) == head;
}

bool Position::tail_matches(const File& file) const {
  const auto size = std::min(read, sample);
  const auto last = file.bytes(read - size, size);
  return last.size() == size && checksum(last) == tail;
}

bool repeatable(const File& file, std::uint64_t size) {
  if (size > most_repeated || file.compressed() || file.pipe()) return false;
  const auto sample = std::min(size, Position::sample);
  return !has_date_and_time(file.bytes(0, sample)) && !has_date_and_time(file.bytes(size - sample, sample));
}

std::uint64_t find_last_read(const File& file, std::span<const Position> earlier) {
  if (earlier.empty() || file.compressed()) return 0;
  const auto size = file.state().size;
  const auto start = size - std::min(size, most_searched);
  const auto text = file.bytes(start, size - start);
  std::uint64_t end = 0;
  for (const Position& known : earlier) end = std::max(end, end_of_last_read(text, known));
  return end == 0 ? 0 : start + end;
}

}  // namespace barkonce::logs
