#include "followed.hpp"

#include <zlib.h>

#include <algorithm>

namespace barkonce::logs {
namespace {

std::uint32_t checksum(std::string_view bytes) {
  return crc32(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string bytes_before(const File& file, std::uint64_t end, std::uint64_t size) {
  size = std::min(size, end);
  return file.bytes(end - size, size);
}

}  // namespace

bool Position::begins(std::string_view first_bytes) const {
  const auto size = std::min(read, sample);
  return first_bytes.size() >= size && checksum(first_bytes.substr(0, size)) == head;
}

bool Position::ends_in(const File& file) const {
  const auto last = bytes_before(file, read, sample);
  return last.size() == std::min(read, sample) && checksum(last) == tail;
}

bool Followed::intact() const {
  return file->pipe() || (position.begins(file->bytes(0, Position::sample)) && position.ends_in(*file));
}

void Followed::resume(Position start) {
  position = file->pipe() ? Position{} : start;
  lines_ = {.skipping = position.skipping};
  head_ = tail_ = {};
  if (position.read == 0) return;
  head_ = file->bytes(0, std::min(position.read, Position::sample));
  const auto last = bytes_before(*file, position.read, std::max(Position::sample, position.unfinished));
  tail_ = last.substr(last.size() - std::min<std::size_t>(last.size(), Position::sample));
  lines_.unfinished = last.substr(last.size() - std::min<std::size_t>(last.size(), position.unfinished));
  position.head = checksum(head_);
  position.tail = checksum(tail_);
}

void Followed::skip_to(std::uint64_t offset) { resume({.read = offset, .backlog = position.backlog}); }

void Followed::settle(const FileState& state) {
  settled = state;
  if (!file->compressed()) return;
  unpacked = state.modified;
  file.reset();
}

std::size_t Followed::read(const Buffer& buffer, Time now, const Sink& sink) {
  const bool backlog = position.read < position.backlog;
  const auto wanted =
      backlog ? std::min<std::uint64_t>(buffer.size(), position.backlog - position.read) : buffer.size();
  const auto count = file->read(position.read, buffer.data(), wanted);
  // If it was truncated and has grown again since the last look, these bytes are from the middle of other
  // content, which the next poll reads from its start.
  if (count == 0 || (!file->compressed() && !intact())) return 0;
  const std::string_view bytes(buffer.data(), count);
  head_ += bytes.substr(0, Position::sample - head_.size());
  tail_ += bytes.substr(count - std::min<std::size_t>(count, Position::sample));
  tail_.erase(0, tail_.size() - std::min<std::size_t>(tail_.size(), Position::sample));
  position.read += count;
  position.head = checksum(head_);
  position.tail = checksum(tail_);
  active = now;
  deliver(lines_.take(buffer, count), backlog, now, sink);
  return count;
}

void Followed::flush(const Buffer& buffer, Time now, const Sink& sink) {
  deliver(lines_.flush(buffer), position.read <= position.backlog, now, sink);
}

void Followed::deliver(std::string_view lines, bool backlog, Time now, const Sink& sink) {
  position.unfinished = lines_.unfinished.size();
  position.skipping = lines_.skipping;
  if (lines.empty()) return;
  if (!decoder_) {
    decoder_.emplace(path, Calendar(now, true));
    // Its form shows in its first lines, wherever the reading starts.
    if (position.read > lines.size() + position.unfinished && file && !file->pipe() && !file->compressed()) {
      decoder_->recognise(file->bytes(0, 4096));
    }
  }
  decoder_->calendar().set_now(now);
  Block block = decoder_->decode(lines);
  block.backlog = backlog;
  sink(block);
}

}  // namespace barkonce::logs
