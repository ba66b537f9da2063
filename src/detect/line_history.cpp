#include "line_history.hpp"

#include <algorithm>
#include <utility>

namespace barkonce::detect {
namespace {

constexpr std::size_t bytes_kept = 512 << 10;
constexpr std::size_t chunks_kept = 4096;
constexpr std::size_t boundaries_kept = 1024;
constexpr std::size_t most_lines = 3000;
constexpr std::size_t least_lines = 12;
// This many bytes before the previous run's end are searched too, to recognise other processes.
constexpr std::uint64_t margin = 4096;

}  // namespace

std::uint64_t LineHistory::add(const Block& block) {
  Chunk chunk;
  while (!chunks_.empty() &&
         (chunks_.size() > chunks_kept ||
          end_ - chunks_.front().offset - chunks_.front().text.size() >= bytes_kept / 2)) {
    if (block.text.size() > chunks_.front().text.capacity() / 2)
      chunk = std::move(chunks_.front());  // This reuses its allocation.
    chunks_.pop_front();
  }
  chunk.offset = end_;
  chunk.text = block.text;
  chunk.entries.assign(block.entries.begin(), block.entries.end());
  chunk.source = block.source;
  chunk.timestamps = block.timestamps;
  chunk.step = {};
  chunks_.push_back(std::move(chunk));
  line_budget_ = std::min<std::size_t>(line_budget_ + block.text.size() / 32, 500'000);
  return std::exchange(end_, end_ + block.text.size());
}

void LineHistory::add_boundary(const SupervisorEvent& event, std::string_view name) {
  if (boundaries_.size() == boundaries_kept) boundaries_.pop_front();
  boundaries_.push_back(
      {event.offset, event.supervisor, std::hash<std::string_view>{}(name), event.is_exit()});
}

std::vector<PastLine> LineHistory::lines_before(std::uint64_t offset, std::uint64_t floor) {
  const auto limit = std::clamp(line_budget_, least_lines, most_lines);
  std::vector<PastLine> lines;
  for (auto chunk = chunks_.rbegin(); chunk != chunks_.rend() && lines.size() < limit; ++chunk) {
    if (chunk->offset >= offset) continue;
    TimestampReader timestamps = chunk->timestamps;
    const Block block{chunk->text, chunk->entries, chunk->source, timestamps};
    auto text = block.text.substr(0, offset - chunk->offset);
    while (!text.empty() && lines.size() < limit && chunk->offset + text.size() > floor) {
      const auto line = take_last_line(text);
      lines.push_back({parse_line(block, line), chunk->offset + text.size(), block.source});
      if (auto& at = lines.back().at) *at += chunk->step;
      if (timestamps.since_boot())
        timestamps = chunk->timestamps;  // Going backwards would look like a reboot.
    }
    if (!text.empty()) break;
  }
  line_budget_ -= std::min(line_budget_, lines.size());
  std::ranges::reverse(lines);
  return lines;
}

RunOutput LineHistory::output_of(const ServiceRun& run, std::uint64_t offset) {
  const auto start = run.start ? run.start->offset : 0;
  const auto earliest = run.previous_end ? run.previous_end->offset : start;
  const auto floor =
      earliest - (run.supervisor->output == OutputStyle::by_identifier ? std::min(earliest, margin) : 0);
  const auto lines = lines_before(offset, floor);
  RunOutput found = attribute_output(lines, boundaries_, run);
  found.truncated = !lines.empty() && lines.front().offset > std::max<std::uint64_t>(start, 1) &&
                    lines.front().at > run.end.at - last_output_within;
  return found;
}

void LineHistory::shift(Duration step) {
  for (Chunk& chunk : chunks_) chunk.step += step;
}

std::string LineHistory::container_name(std::string_view id) const {
  for (auto chunk = chunks_.rbegin(); chunk != chunks_.rend(); ++chunk) {
    for (const auto& entry : chunk->entries) {
      if (entry.container == id && !entry.unit.empty()) return entry.unit;
    }
  }
  return {};
}

}  // namespace barkonce::detect
