#include "barkonce/logs/recording.hpp"

#include <algorithm>

#include "barkonce/logs/lines.hpp"
#include "recording_input.hpp"

namespace barkonce::logs {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr int lines_searched = 200;  // How far a timestamp is searched for, from either end of a block.

std::optional<Time> last_stamp(const Block& block) {
  TimestampReader timestamps = block.timestamps;
  const Block copy{block.text, block.entries, block.source, timestamps};
  auto text = block.text;
  for (int lines = 0; lines < lines_searched && !text.empty(); ++lines) {
    if (const auto at = stamp_of(copy, take_last_line(text))) return at;
  }
  return std::nullopt;
}

// An input, with the part of its current block that is still to be passed on.
class MergeSource {
 public:
  explicit MergeSource(std::unique_ptr<RecordingInput> input) : input_(std::move(input)) { load(); }

  const RecordingInput& input() const { return *input_; }
  bool finished() const { return !block_; }
  Time at() const { return at_.value_or(Time::max()); }  // A log with no stamps goes last.

  // Passes on lines up to the first that is later than `limit`, and at least one.
  void advance(Time limit, const Sink& sink, RecordingSummary& recording) {
    if (at_) recording.first = std::min(recording.first.value_or(*at_), *at_);
    const auto start = offset_;
    offset_ = !last_ || *last_ <= limit ? block_->text.size()
                                        : seek(block_->text.find('\n', offset_) + 1, limit, npos);
    const auto text = block_->text.substr(start, offset_ - start);
    recording.lines += count_lines(text);
    sink({text, entries_between(start, offset_), block_->source, block_->timestamps});
    if (offset_ < block_->text.size()) return;
    if (last_) recording.last = std::max(recording.last.value_or(*last_), *last_);
    recording.since_boot |= timestamps_.since_boot();
    load();
  }

 private:
  void load() {
    for (block_.reset(); !block_;) {
      const auto next = input_->next();
      if (!next) return;
      if (!next->text.empty()) block_.emplace(*next);
    }
    offset_ = 0;
    timestamps_ = block_->timestamps;
    seek(0, Time::min(), lines_searched);
    // The detectors read the stamps of few lines, too few to notice a new year or boot by themselves.
    block_->timestamps = timestamps_;
    last_ = last_stamp(*block_);
  }

  // Returns the offset of the first line from `start` on whose timestamp is later than `limit`.
  std::size_t seek(std::size_t start, Time limit, std::size_t most_lines) {
    const Block block{block_->text, block_->entries, block_->source, timestamps_};
    for (; start < block.text.size() && most_lines > 0; --most_lines) {
      const auto line = block.text.substr(start, block.text.find('\n', start) - start);
      if (const auto at = stamp_of(block, line); at && *at > limit) {
        at_ = at;
        break;
      }
      start += line.size() + 1;
    }
    return start;
  }

  // The offsets of the returned entries count from `start`.
  std::span<const Entry> entries_between(std::size_t start, std::size_t end) {
    const auto all = block_->entries;
    if (all.empty() || (start == 0 && end == block_->text.size())) return all;
    entries_.assign(std::ranges::upper_bound(all, start, {}, &Entry::offset) - 1,
                    std::ranges::lower_bound(all, end, {}, &Entry::offset));
    for (auto& entry : entries_) entry.offset -= std::min(entry.offset, start);
    return entries_;
  }

  std::unique_ptr<RecordingInput> input_;
  std::optional<Block> block_;
  std::size_t offset_ = 0;
  TimestampReader timestamps_;
  std::optional<Time> at_;    // The time of the next line.
  std::optional<Time> last_;  // The time of the block's last line.
  std::vector<Entry> entries_;
};

}  // namespace

RecordingSummary read_recording(const std::vector<std::string>& paths, Time now, const Sink& sink,
                                const Progress& progress) {
  constexpr std::size_t memory = 8 << 20;
  const auto buffer_size = std::clamp<std::size_t>(memory / std::max<std::size_t>(1, paths.size()), 16 << 10,
                                                   ReadBuffer::default_size);
  std::vector<std::unique_ptr<MergeSource>> sources;
  std::uint64_t total = 0;
  bool sized = true;
  for (auto& input : open_inputs(paths, now, buffer_size & ~std::size_t{4095})) {
    total += input->size;
    sized = sized && input->size > 0;
    sources.push_back(std::make_unique<MergeSource>(std::move(input)));
  }
  RecordingSummary recording;
  std::vector<MergeSource*> waiting;  // The track with the earliest next line is at the back.
  const auto enqueue = [&](MergeSource* source) {
    if (!source->finished())
      waiting.insert(std::ranges::lower_bound(waiting, source->at(), std::greater{}, &MergeSource::at),
                     source);
  };
  for (const auto& source : sources) enqueue(source.get());
  for (std::uint64_t unreported = 0; !waiting.empty();) {
    MergeSource* const source = waiting.back();
    waiting.pop_back();
    const auto before = recording.lines;
    source->advance(waiting.empty() ? Time::max() : waiting.back()->at(), sink, recording);
    enqueue(source);
    unreported += recording.lines - before;
    if (unreported < 50'000) continue;
    unreported = 0;
    std::uint64_t bytes_read = 0;
    for (const auto& one : sources) bytes_read += one->input().bytes_read();
    progress(bytes_read, sized ? total : 0);
  }
  for (const auto& source : sources) {
    if (source->input().warning) recording.warnings.push_back(*source->input().warning);
  }
  return recording;
}

}  // namespace barkonce::logs
