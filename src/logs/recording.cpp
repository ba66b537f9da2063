#include "barkonce/logs/recording.hpp"

#include <algorithm>

#include "input.hpp"
#include "lines.hpp"

namespace barkonce::logs {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr int lines_searched = 200;  // For a stamp, from either end of a block.

std::optional<Time> last_stamp(const Block& block) {
  Calendar calendar = block.calendar;
  const Block copy{block.text, block.entries, block.source, calendar};
  auto text = block.text;
  for (int lines = 0; lines < lines_searched && !text.empty(); ++lines) {
    if (const auto at = stamp_of(copy, take_last_line(text))) return at;
  }
  return std::nullopt;
}

// An input, with the part of its current block that is still to be passed on.
class Track {
 public:
  explicit Track(std::unique_ptr<Input> input) : input_(std::move(input)) { load(); }

  const Input& input() const { return *input_; }
  bool over() const { return !block_; }
  Time at() const { return at_.value_or(Time::max()); }  // A log with no stamps goes last.

  // Passes on lines up to the first that is later than `limit`, and at least one.
  void advance(Time limit, const Sink& sink, RecordingSummary& recording) {
    if (at_) recording.first = std::min(recording.first.value_or(*at_), *at_);
    const auto start = done_;
    done_ = !last_ || *last_ <= limit ? block_->text.size()
                                      : seek(block_->text.find('\n', done_) + 1, limit, npos);
    const auto text = block_->text.substr(start, done_ - start);
    recording.lines += count_lines(text);
    sink({text, entries_between(start, done_), block_->source, block_->calendar});
    if (done_ < block_->text.size()) return;
    if (last_) recording.last = std::max(recording.last.value_or(*last_), *last_);
    recording.since_boot |= calendar_.since_boot();
    load();
  }

 private:
  void load() {
    for (block_.reset(); !block_;) {
      const auto next = input_->next();
      if (!next) return;
      if (!next->text.empty()) block_.emplace(*next);
    }
    done_ = 0;
    calendar_ = block_->calendar;
    seek(0, Time::min(), lines_searched);
    // The detectors read the stamps of few lines, too few to notice a new year or boot by themselves.
    block_->calendar = calendar_;
    last_ = last_stamp(*block_);
  }

  // The first line from `start` on whose stamp is later than `limit`.
  std::size_t seek(std::size_t start, Time limit, std::size_t most_lines) {
    const Block block{block_->text, block_->entries, block_->source, calendar_};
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

  // Their offsets count from `start`.
  std::span<const Entry> entries_between(std::size_t start, std::size_t end) {
    const auto all = block_->entries;
    if (all.empty() || (start == 0 && end == block_->text.size())) return all;
    entries_.assign(std::ranges::upper_bound(all, start, {}, &Entry::offset) - 1,
                    std::ranges::lower_bound(all, end, {}, &Entry::offset));
    for (auto& entry : entries_) entry.offset -= std::min(entry.offset, start);
    return entries_;
  }

  std::unique_ptr<Input> input_;
  std::optional<Block> block_;
  std::size_t done_ = 0;
  Calendar calendar_;
  std::optional<Time> at_;    // Of the next line.
  std::optional<Time> last_;  // Of the block's last line.
  std::vector<Entry> entries_;
};

}  // namespace

RecordingSummary read_recording(const std::vector<std::string>& paths, Time now, const Sink& sink,
                                const Progress& progress) {
  constexpr std::size_t memory = 8 << 20;
  const auto share =
      std::clamp<std::size_t>(memory / std::max<std::size_t>(1, paths.size()), 16 << 10, Buffer::usual_size);
  std::vector<std::unique_ptr<Track>> tracks;
  std::uint64_t total = 0;
  bool sized = true;
  for (auto& input : open_inputs(paths, now, share & ~std::size_t{4095})) {
    total += input->size;
    sized = sized && input->size > 0;
    tracks.push_back(std::make_unique<Track>(std::move(input)));
  }
  RecordingSummary recording;
  std::vector<Track*> waiting;  // The latest first.
  const auto enqueue = [&](Track* track) {
    if (!track->over())
      waiting.insert(std::ranges::lower_bound(waiting, track->at(), std::greater{}, &Track::at), track);
  };
  for (const auto& track : tracks) enqueue(track.get());
  for (std::uint64_t unreported = 0; !waiting.empty();) {
    Track* const track = waiting.back();
    waiting.pop_back();
    const auto before = recording.lines;
    track->advance(waiting.empty() ? Time::max() : waiting.back()->at(), sink, recording);
    enqueue(track);
    unreported += recording.lines - before;
    if (unreported < 50'000) continue;
    unreported = 0;
    std::uint64_t done = 0;
    for (const auto& one : tracks) done += one->input().done();
    progress(done, sized ? total : 0);
  }
  for (const auto& track : tracks) {
    if (track->input().warning) recording.warnings.push_back(*track->input().warning);
  }
  return recording;
}

}  // namespace barkonce::logs
