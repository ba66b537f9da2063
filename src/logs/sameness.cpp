#include "sameness.hpp"

#include <algorithm>
#include <thread>

#include "barkonce/system/loop.hpp"

namespace barkonce::logs {
namespace {

constexpr std::uint64_t most_repeated = 64 << 10;
constexpr std::uint64_t most_searched = 8 << 20;

// A time of day alone proves nothing, since a nightly job prints the same one each night.
bool has_date_and_time(std::string_view text) {
  constexpr std::string_view shape = "0 00:00:00";
  const auto fits = [](char c, char wanted) {
    if (wanted == '0') return c >= '0' && c <= '9';
    return c == wanted || (wanted == ' ' && (c == 'T' || c == ':' || c == '_'));
  };
  return !std::ranges::search(text, shape, fits).empty();
}

// The last line may have been written twice, so the place where the bytes before it agree too is best.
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

bool repeatable(const File& file, std::uint64_t size) {
  if (size > most_repeated || file.packed() || file.pipe()) return false;
  const auto sample = std::min(size, Position::sample);
  return !has_date_and_time(file.bytes(0, sample)) && !has_date_and_time(file.bytes(size - sample, sample));
}

bool rewritten(const Followed& file, const File& opened) {
  const FileState state = opened.state();
  const auto size = file.position.read;
  if (!file.settled || file.undecided || size == 0 || state.size != size || file.settled->size != size ||
      state.modified <= file.settled->modified) {
    return false;
  }
  if (file.current && file.watch >= 0 && file.writes == 0) return false;  // It was only touched.
  if (!repeatable(opened, size)) return false;
  // A write that appends sets the time a moment before the size.
  if (std::chrono::abs(wall_time() - state.written()) < 100ms) std::this_thread::sleep_for(20ms);
  return opened.state().size <= size;
}

std::uint64_t find_last_read(const File& file, std::span<const Position> earlier) {
  if (earlier.empty() || file.packed()) return 0;
  const auto size = file.state().size;
  const auto start = size - std::min(size, most_searched);
  const auto text = file.bytes(start, size - start);
  std::uint64_t end = 0;
  for (const Position& known : earlier) end = std::max(end, end_of_last_read(text, known));
  return end == 0 ? 0 : start + end;
}

}  // namespace barkonce::logs
