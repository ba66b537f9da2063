#include "evidence.hpp"

#include <algorithm>
#include <utility>

#include "attribution.hpp"

namespace barkonce::detect {
namespace {

constexpr std::size_t bytes_kept = 512 << 10;
constexpr std::size_t chunks_kept = 4096;
constexpr std::size_t marks_kept = 1024;
constexpr std::size_t most_lines = 3000;
constexpr std::size_t least_lines = 12;
// Bytes before the last run's end, where the neighbours show themselves.
constexpr std::uint64_t margin = 4096;

}  // namespace

std::uint64_t Evidence::add(const Block& block) {
  Chunk chunk;
  while (!chunks_.empty() && (chunks_.size() > chunks_kept ||
                              end_ - chunks_.front().place - chunks_.front().text.size() >= bytes_kept / 2)) {
    if (block.text.size() > chunks_.front().text.capacity() / 2)
      chunk = std::move(chunks_.front());  // For its memory.
    chunks_.pop_front();
  }
  chunk.place = end_;
  chunk.text = block.text;
  chunk.entries.assign(block.entries.begin(), block.entries.end());
  chunk.source = block.source;
  chunk.calendar = block.calendar;
  chunk.step = {};
  chunks_.push_back(std::move(chunk));
  allowance_ = std::min<std::size_t>(allowance_ + block.text.size() / 32, 500'000);
  return std::exchange(end_, end_ + block.text.size());
}

void Evidence::mark(const Notice& notice, std::string_view name) {
  if (marks_.size() == marks_kept) marks_.pop_front();
  marks_.push_back({notice.place, notice.supervisor, std::hash<std::string_view>{}(name), notice.ends()});
}

std::vector<Evidence::Heard> Evidence::lines_before(std::uint64_t place, std::uint64_t floor) {
  const auto limit = std::clamp(allowance_, least_lines, most_lines);
  std::vector<Heard> lines;
  for (auto chunk = chunks_.rbegin(); chunk != chunks_.rend() && lines.size() < limit; ++chunk) {
    if (chunk->place >= place) continue;
    Calendar calendar = chunk->calendar;
    const Block block{chunk->text, chunk->entries, chunk->source, calendar};
    auto text = block.text.substr(0, place - chunk->place);
    while (!text.empty() && lines.size() < limit && chunk->place + text.size() > floor) {
      const auto line = take_last_line(text);
      lines.push_back({parse_line(block, line), chunk->place + text.size(), block.source});
      if (auto& at = lines.back().at) *at += chunk->step;
      if (calendar.since_boot()) calendar = chunk->calendar;  // Going backwards would look like a reboot.
    }
    if (!text.empty()) break;
  }
  allowance_ -= std::min(allowance_, lines.size());
  std::ranges::reverse(lines);
  return lines;
}

Testimony Evidence::about(const Suspect& suspect, std::uint64_t place) {
  const auto start = suspect.start ? suspect.start->place : 0;
  const auto earliest = suspect.end_before ? suspect.end_before->place : start;
  const auto floor =
      earliest - (suspect.supervisor->output == Output::by_speaker ? std::min(earliest, margin) : 0);
  const auto lines = lines_before(place, floor);
  Testimony found = attribute(lines, marks_, suspect);
  found.cut_short = !lines.empty() && lines.front().place > std::max<std::uint64_t>(start, 1) &&
                    lines.front().at > suspect.end.at - last_words_within;
  return found;
}

void Evidence::shift(Duration step) {
  for (Chunk& chunk : chunks_) chunk.step += step;
}

std::string Evidence::container_name(std::string_view id) const {
  for (auto chunk = chunks_.rbegin(); chunk != chunks_.rend(); ++chunk) {
    for (const auto& entry : chunk->entries) {
      if (entry.container == id && !entry.unit.empty()) return entry.unit;
    }
  }
  return {};
}

}  // namespace barkonce::detect
