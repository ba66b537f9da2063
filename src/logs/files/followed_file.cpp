#include "followed_file.hpp"

#include <algorithm>
#include <system_error>
#include <thread>

namespace barkonce::logs {
namespace {

// After a clock step, or on a network disk, a file's mtime is on a different clock from ours.
Time last_write(const FileState& state, Time looked, Time now) {
  const Time modified = state.written();
  return modified <= now && (modified > looked + 5s || modified > now - 1min) ? modified : now;
}

}  // namespace

bool FollowedFile::open() {
  if (file) return true;
  file = File::open(path);
  if (!file && errno != ENOENT) throw std::system_error(errno, std::generic_category());
  if (file && file->state().id != id) file.reset();
  return file.has_value();
}

void FollowedFile::close() {
  file.reset();
  in_batch_ = false;
}

bool FollowedFile::intact() const { return file->pipe() || file->compressed() || position.matches(*file); }

bool FollowedFile::rewritten(const File& opened) const {
  const FileState state = opened.state();
  const auto size = position.read;
  if (!settled || undecided || size == 0 || state.size != size || settled->size != size ||
      state.modified <= settled->modified) {
    return false;
  }
  if (fully_observed && watch >= 0 && writes == 0) return false;  // It was only touched.
  if (!repeatable(opened, size)) return false;
  // A write that appends sets the time a moment before the size.
  if (std::chrono::abs(wall_time() - state.written()) < 100ms) std::this_thread::sleep_for(20ms);
  return opened.state().size <= size;
}

void FollowedFile::move_to(const Position& start) {
  position = start;
  resumed_ = in_batch_ = false;
}

void FollowedFile::skip_to(std::uint64_t offset) {
  move_to({.read = offset, .backlog = position.backlog});
  resume();
}

void FollowedFile::resume() {
  if (file->pipe()) position = {};
  head_ = file->bytes(0, std::min(position.read, Position::sample));
  const auto size = std::min(position.read, std::max(Position::sample, position.unfinished));
  const auto last = file->bytes(position.read - size, size);
  tail_ = last_bytes(last, Position::sample);
  lines_ = {std::string(position.skipping ? cut_mark : ""), position.skipping};
  lines_.unfinished += last_bytes(last, position.unfinished);
  position.set_checksums(head_, tail_);
  resumed_ = true;
}

void FollowedFile::settle(const FileState& state) {
  settled = state;
  behind.reset();
  known_size = 0;
  writes = 0;
  if (file && file->compressed()) unpacked = state.modified;
}

FollowedFile::Outcome FollowedFile::read(PollContext& context) {
  if (!in_batch_ || file->pipe()) begin_batch(context.now);
  if (sample_offset_ && !sample_batch(context.budget)) return Outcome::unfinished;
  if (!file->seek(position.read, context.budget)) return Outcome::unfinished;
  if (!resumed_ && !intact()) return Outcome::replaced;
  if (!resumed_) resume();
  const auto end = file->compressed() || file->pipe() ? Position::all : batch_state_.size;
  while (position.read < end && read_block(context, end)) {
    if (position.read < end && context.budget.exhausted()) return Outcome::unfinished;
  }
  in_batch_ = false;
  retiming_.reset();
  return intact() ? Outcome::read : Outcome::replaced;
}

void FollowedFile::begin_batch(Time now) {
  in_batch_ = true;
  batch_state_ = file->state();
  const Time looked = std::min(behind.value_or(now), now);
  interval_ = {looked, file->pipe() ? now : last_write(batch_state_, looked, now), now};
  // inotify reports a write at once, however long ago the last poll was.
  if (writes > 0 && fully_observed) interval_.looked = std::max(looked, interval_.written - 5s);
  // A file that was moved here may have been written long before the last poll.
  if (!settled && position.read == 0 && batch_state_.written() < looked &&
      std::chrono::nanoseconds(batch_state_.changed - batch_state_.modified) > 1min) {
    interval_.looked = {};
  }
  if (!file->compressed() && !file->pipe()) known_size = batch_state_.size;
  const auto start = std::max(position.read, position.backlog);
  const bool many =
      file->compressed() ? start != Position::all : batch_state_.size > start + ReadBuffer::default_size;
  sample_offset_ = many ? std::optional(start) : std::nullopt;
  readings_.clear();
  retiming_.reset();
  backlog_retiming_.reset();
}

// The newest timestamps decide how all are corrected, so the whole batch is sampled before it is read.
// Returns false if the budget ran out first.
bool FollowedFile::sample_batch(const PollBudget& budget) {
  constexpr std::uint64_t last_block = ReadBuffer::default_size;
  const auto start = std::max(position.read, position.backlog);
  const auto size = [&] {
    return file->compressed() ? file->decompressed_size().value_or(Position::all) : batch_state_.size;
  };
  decoder(interval_.now);
  for (auto& offset = *sample_offset_;;
       offset += std::max<std::uint64_t>(64 << 10, batch_state_.size / 512)) {
    if (!file->seek(offset + last_block, budget)) return false;
    if (offset + last_block >= size()) break;
    sample(offset, 4096, readings_);
  }
  const auto last = std::max(start, size() - std::min(size(), last_block));
  if (!file->seek(size(), budget)) return false;
  if (last < size()) sample(last, size() - last, readings_);
  retiming_ = std::make_shared<Retiming>(std::exchange(readings_, {}), interval_);
  sample_offset_.reset();
  return true;
}

void FollowedFile::sample(std::uint64_t offset, std::size_t size, std::vector<LineTime>& readings) {
  // The byte before the range shows whether the range begins with a whole line.
  const auto bytes = offset == 0 ? '\n' + file->bytes(0, size) : file->bytes(offset - 1, size + 1);
  const auto first = bytes.find('\n') + 1;
  const auto lines = std::string_view(bytes).substr(first, bytes.rfind('\n') + 1 - first);
  add_readings(decoder_->sampler().decode(lines), readings);
}

// The last stamps of a backlog show whether its clock is ahead of the file's last write.
std::shared_ptr<const Retiming> FollowedFile::backlog_retiming(Time now) {
  if (backlog_retiming_ || !file || file->compressed() || file->pipe()) return backlog_retiming_;
  // Over a longer time, the stamps of two clocks would run into each other.
  constexpr std::ptrdiff_t most_stamps = 64;
  const auto size = std::min<std::uint64_t>(position.backlog, 64 << 10);
  std::vector<LineTime> readings;
  sample(position.backlog - size, size, readings);
  readings.erase(readings.begin(), readings.end() - std::min(std::ssize(readings), most_stamps));
  const WriteInterval interval{
      .written = std::min(file->state().written(), now), .now = now, .first_sight = true};
  return backlog_retiming_ = std::make_shared<Retiming>(readings, interval);
}

bool FollowedFile::read_block(PollContext& context, std::uint64_t end) {
  const bool backlog = position.read < position.backlog;
  if (backlog) end = std::min(end, position.backlog);
  const auto wanted = std::min<std::uint64_t>(context.buffer.size(), end - position.read);
  const auto count = file->read(position.read, context.buffer.data(), wanted);
  // If the file was truncated and has grown again since the last poll, these bytes are from the middle of new
  // content. That content is later read from its start.
  if (count == 0 || !intact()) return false;
  const std::string_view bytes(context.buffer.data(), count);
  head_ += bytes.substr(0, Position::sample - head_.size());
  tail_ = last_bytes(tail_.append(last_bytes(bytes, Position::sample)), Position::sample);
  position.read += count;
  position.set_checksums(head_, tail_);
  if (!backlog) active = context.now;
  context.budget.bytes += count;
  deliver(lines_.take(context.buffer, count), backlog, context);
  return true;
}

void FollowedFile::flush(const PollContext& context) {
  if (resumed_) deliver(lines_.flush(context.buffer), position.read <= position.backlog, context);
}

Decoder& FollowedFile::decoder(Time now) {
  if (!decoder_) {
    decoder_ = std::make_unique<Decoder>(path, TimestampReader(now, true));
    // The first lines show the log's format, wherever the reading starts.
    const auto first = file && !file->pipe() ? file->bytes(0, File::first_bytes) : "";
    if (!first.starts_with('\0')) decoder_->recognise(without_byte_order_mark(first));
  }
  decoder_->timestamps().set_now(now);
  return *decoder_;
}

void FollowedFile::deliver(std::string_view lines, bool backlog, const PollContext& context) {
  position.skipping = lines_.continued;
  position.unfinished = lines_.unfinished.size() - (lines_.continued ? cut_mark.size() : 0);
  if (lines.empty()) return;
  Decoder& own = decoder(context.now);
  auto retiming = backlog ? backlog_retiming(context.now) : retiming_;
  if (!backlog && !retiming) {
    std::vector<LineTime> readings;
    add_readings(own.sampler().decode(lines), readings);
    retiming = std::make_shared<Retiming>(readings, interval_);
  }
  own.timestamps().retime(std::move(retiming));
  Block block = own.decode(lines);
  block.backlog = backlog;
  context.sink(block);
}

}  // namespace barkonce::logs
