#include "followed.hpp"

#include <algorithm>
#include <system_error>

namespace barkonce::logs {
namespace {

std::string bytes_before(const File& file, std::uint64_t end, std::uint64_t size) {
  size = std::min(size, end);
  return file.bytes(end - size, size);
}

// The time of a file's last change is on another clock than ours after a step, or on a network disk.
Time last_write(const FileState& state, Time looked, Time now) {
  const Time modified = state.written();
  return modified <= now && (modified > looked + 5s || modified > now - 1min) ? modified : now;
}

}  // namespace

std::string_view last_line_of(std::string_view bytes) {
  return bytes.substr(bytes.substr(0, bytes.size() - 1).rfind('\n') + 1);
}

bool Position::begins(const File& file) const { return begins(file.bytes(0, std::min(read, sample))); }

bool Position::begins(std::string_view first_bytes) const {
  const auto size = std::min(read, sample);
  return first_bytes.size() >= size && checksum(first_bytes.substr(0, size)) == head;
}

bool Position::ends_in(const File& file) const {
  const auto last = bytes_before(file, read, sample);
  return last.size() == std::min(read, sample) && checksum(last) == tail;
}

bool Followed::open() {
  if (file) return true;
  file = File::open(path);
  if (!file && errno != ENOENT) throw std::system_error(errno, std::generic_category());
  if (file && file->state().id != id) file.reset();
  return file.has_value();
}

void Followed::close() {
  file.reset();
  aimed_ = false;
}

bool Followed::intact() const {
  return file->pipe() || file->packed() || (position.begins(*file) && position.ends_in(*file));
}

void Followed::move_to(const Position& start) {
  position = start;
  resumed_ = aimed_ = false;
}

void Followed::skip_to(std::uint64_t offset) {
  move_to({.read = offset, .backlog = position.backlog});
  resume();
}

void Followed::resume() {
  if (file->pipe()) position = {};
  head_ = file->bytes(0, std::min(position.read, Position::sample));
  const auto last = bytes_before(*file, position.read, std::max(Position::sample, position.unfinished));
  tail_ = last.substr(last.size() - std::min<std::size_t>(last.size(), Position::sample));
  lines_ = {std::string(position.skipping ? cut_mark : ""), position.skipping};
  lines_.unfinished += last.substr(last.size() - std::min<std::size_t>(last.size(), position.unfinished));
  position.head = checksum(head_);
  position.tail = checksum(tail_);
  position.line = checksum(last_line_of(tail_));
  resumed_ = true;
}

void Followed::settle(const FileState& state) {
  settled = state;
  behind.reset();
  known_size = 0;
  writes = 0;
  if (file && file->packed()) unpacked = state.modified;
}

Followed::Outcome Followed::read(Pass& pass) {
  if (!aimed_ || file->pipe()) aim(pass.now);
  if (sampled_ && !survey(pass.slice)) return Outcome::unfinished;
  if (!file->reach(position.read, pass.slice)) return Outcome::unfinished;
  if (!resumed_ && !intact()) return Outcome::replaced;
  if (!resumed_) resume();
  const auto end = file->packed() || file->pipe() ? Position::all : target_.size;
  while (position.read < end && read_block(pass, end)) {
    if (position.read < end && pass.slice.over()) return Outcome::unfinished;
  }
  aimed_ = false;
  retiming_.reset();
  return intact() ? Outcome::read : Outcome::replaced;
}

void Followed::aim(Time now) {
  aimed_ = true;
  target_ = file->state();
  const Time looked = std::min(behind.value_or(now), now);
  interval_ = {looked, file->pipe() ? now : last_write(target_, looked, now), now};
  // inotify tells of a write at once, however long ago the last look was.
  if (writes > 0 && current) interval_.looked = std::max(looked, interval_.written - 5s);
  // A file that was moved here was written before, where nobody looked.
  if (!settled && position.read == 0 && target_.written() < looked &&
      std::chrono::nanoseconds(target_.changed - target_.modified) > 1min) {
    interval_.looked = {};
  }
  if (!file->packed() && !file->pipe()) known_size = target_.size;
  const auto start = std::max(position.read, position.backlog);
  const bool many = file->packed() ? start != Position::all : target_.size > start + Buffer::usual_size;
  sampled_ = many ? std::optional(start) : std::nullopt;
  readings_.clear();
  retiming_.reset();
  backlog_retiming_.reset();
}

// The newest stamps decide how all are moved, and they come last. So it samples them all first.
bool Followed::survey(const Slice& slice) {
  constexpr std::uint64_t last_bytes = Buffer::usual_size;
  const auto start = std::max(position.read, position.backlog);
  const auto size = [&] {
    return file->packed() ? file->unpacked_size().value_or(Position::all) : target_.size;
  };
  decoder(interval_.now);
  for (auto& offset = *sampled_;; offset += std::max<std::uint64_t>(64 << 10, target_.size / 512)) {
    if (!file->reach(offset + last_bytes, slice)) return false;
    if (offset + last_bytes >= size()) break;
    sample(offset, 4096, readings_);
  }
  const auto last = std::max(start, size() - std::min(size(), last_bytes));
  if (!file->reach(size(), slice)) return false;
  if (last < size()) sample(last, size() - last, readings_);
  retiming_ = std::make_shared<Retiming>(std::exchange(readings_, {}), interval_);
  sampled_.reset();
  return true;
}

void Followed::sample(std::uint64_t offset, std::size_t size, std::vector<Reading>& readings) {
  // The byte before them shows whether they begin with a whole line.
  const auto bytes = offset == 0 ? '\n' + file->bytes(0, size) : file->bytes(offset - 1, size + 1);
  const auto first = bytes.find('\n') + 1;
  const auto lines = std::string_view(bytes).substr(first, bytes.rfind('\n') + 1 - first);
  add_readings(decoder_->sampler().decode(lines), readings);
}

// The last stamps of a backlog show whether its clock is ahead of the file's last write.
std::shared_ptr<const Retiming> Followed::backlog_retiming(Time now) {
  if (backlog_retiming_ || !file || file->packed() || file->pipe()) return backlog_retiming_;
  // Over a longer time, the stamps of two clocks would run into each other.
  constexpr std::ptrdiff_t most_stamps = 64;
  const auto size = std::min<std::uint64_t>(position.backlog, 64 << 10);
  std::vector<Reading> readings;
  sample(position.backlog - size, size, readings);
  readings.erase(readings.begin(), readings.end() - std::min(std::ssize(readings), most_stamps));
  const Interval interval{.written = std::min(file->state().written(), now), .now = now, .first_sight = true};
  return backlog_retiming_ = std::make_shared<Retiming>(readings, interval);
}

bool Followed::read_block(Pass& pass, std::uint64_t end) {
  const bool backlog = position.read < position.backlog;
  if (backlog) end = std::min(end, position.backlog);
  const auto wanted = std::min<std::uint64_t>(pass.buffer.size(), end - position.read);
  const auto count = file->read(position.read, pass.buffer.data(), wanted);
  // If it was truncated and has grown again since the last look, these bytes are from the middle of other
  // content, which is later read from its start.
  if (count == 0 || !intact()) return false;
  const std::string_view bytes(pass.buffer.data(), count);
  head_ += bytes.substr(0, Position::sample - head_.size());
  tail_ += bytes.substr(count - std::min<std::size_t>(count, Position::sample));
  tail_.erase(0, tail_.size() - std::min<std::size_t>(tail_.size(), Position::sample));
  position.read += count;
  position.head = checksum(head_);
  position.tail = checksum(tail_);
  position.line = checksum(last_line_of(tail_));
  if (!backlog) active = pass.now;
  pass.slice.bytes += count;
  deliver(lines_.take(pass.buffer, count), backlog, pass);
  return true;
}

void Followed::flush(const Pass& pass) {
  if (resumed_) deliver(lines_.flush(pass.buffer), position.read <= position.backlog, pass);
}

Decoder& Followed::decoder(Time now) {
  if (!decoder_) {
    decoder_ = std::make_unique<Decoder>(path, Calendar(now, true));
    // Its form shows in its first lines, wherever the reading starts.
    const auto first = file && !file->pipe() ? file->bytes(0, File::first_bytes) : "";
    if (!first.starts_with('\0')) decoder_->recognise(without_byte_order_mark(first));
  }
  decoder_->calendar().set_now(now);
  return *decoder_;
}

void Followed::deliver(std::string_view lines, bool backlog, const Pass& pass) {
  position.skipping = lines_.continued;
  position.unfinished = lines_.unfinished.size() - (lines_.continued ? cut_mark.size() : 0);
  if (lines.empty()) return;
  Decoder& own = decoder(pass.now);
  auto retiming = backlog ? backlog_retiming(pass.now) : retiming_;
  if (!backlog && !retiming) {
    std::vector<Reading> readings;
    add_readings(own.sampler().decode(lines), readings);
    retiming = std::make_shared<Retiming>(readings, interval_);
  }
  own.calendar().retime(std::move(retiming));
  Block block = own.decode(lines);
  block.backlog = backlog;
  pass.sink(block);
}

}  // namespace barkonce::logs
