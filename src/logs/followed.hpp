#pragma once

#include "barkonce/detect/decoder.hpp"
#include "barkonce/detect/retiming.hpp"
#include "barkonce/logs/source.hpp"
#include "checksum.hpp"
#include "file.hpp"
#include "lines.hpp"
#include "slice.hpp"

namespace barkonce::logs {

// How far some content has been read, and enough of it to know it again under any name or inode.
struct Position {
  static constexpr std::uint64_t sample = 256;  // The first and the last bytes read, this many of each.
  static constexpr std::uint64_t all = std::numeric_limits<std::uint64_t>::max();

  std::uint64_t read = 0;
  std::uint64_t unfinished = 0;  // How many of those bytes await their newline.
  bool skipping = false;         // They are a later piece of a long line.
  std::uint64_t backlog = 0;     // Bytes up to here were there before barkonce first saw the log.
  std::uint32_t head = 0;        // Checksums.
  std::uint32_t tail = 0;
  std::uint32_t line = 0;  // Of the last line in the tail.

  bool begins(const File& file) const;
  bool begins(std::string_view first_bytes) const;
  bool ends_in(const File& file) const;
};

std::string_view last_line_of(std::string_view bytes);  // With its newline.

// What one poll reads with.
struct Pass {
  Time now;
  const Sink& sink;
  Buffer buffer{Buffer::usual_size};
  Slice slice;
};

// One file and the reading of it.
class Followed {
 public:
  enum class Outcome : std::uint8_t { read, unfinished, replaced };

  std::string path;
  std::string home;  // Its path when it was first seen, or that of the log whose archive it is.
  FileId id;
  Position position;
  bool undecided = false;  // It may be a copy of another, so it is not read yet.
  bool rotated = false;    // No more is expected, so a last line without a newline is complete.
  bool successor = false;  // It took the place of a log that was rotated or truncated.
  bool piped = false;
  Time active;                       // When it last grew or moved.
  std::int64_t unpacked = 0;         // The last change of a packed file that has been read to its end.
  std::optional<FileState> settled;  // Its state when it was last read to its end.
  std::optional<Time> behind;        // The last look that found nothing to read, while it may have news.
  std::uint64_t known_size = 0;      // It was seen to hold this much.

  // These are not stored.
  std::optional<File> file;
  bool listed = false;
  bool astray = false;  // No path leads to it, so it must stay open.

  bool current = false;  // This daemon has seen all that became of it.
  int writes = 0;  // That inotify has told of since it was last read. It merges those that come in a row.
  std::int64_t modified = 0;  // As it was last seen.
  int watch = -1;

  bool open();  // False if its path no longer leads to it. Throws if it may not be read.
  void close();
  bool mirror() const {
    return undecided && settled && settled->size > 0;
  }                     // Another holds all that it does.
  bool intact() const;  // The open file still holds what was read.
  void move_to(const Position& start);
  void skip_to(std::uint64_t offset);
  void settle(const FileState& state);  // It holds nothing unread.

  // Reads what the file holds now, in as many calls as that takes slices.
  Outcome read(Pass& pass);
  const FileState& state_read() const { return target_; }
  void flush(const Pass& pass);  // Passes on a last line that has no newline.
  bool take_loss() { return decoder_ && decoder_->take_loss(); }

 private:
  void resume();
  void aim(Time now);
  bool survey(const Slice& slice);
  void sample(std::uint64_t offset, std::size_t size, std::vector<Reading>& readings);
  std::shared_ptr<const Retiming> backlog_retiming(Time now);
  bool read_block(Pass& pass, std::uint64_t end);
  void deliver(std::string_view lines, bool backlog, const Pass& pass);
  Decoder& decoder(Time now);

  bool resumed_ = false;  // `lines_`, `head_` and `tail_` agree with the position.
  Lines lines_;
  std::string head_;
  std::string tail_;
  std::unique_ptr<Decoder> decoder_;

  // The lines that one look found. Their stamps are judged together, however many reads they take.
  bool aimed_ = false;
  FileState target_;
  Interval interval_;
  std::optional<std::uint64_t> sampled_;  // How far, while the survey of their stamps goes on.
  std::vector<Reading> readings_;
  std::shared_ptr<const Retiming> retiming_;  // Null if they are few enough to be judged when they are read.
  std::shared_ptr<const Retiming> backlog_retiming_;
};

}  // namespace barkonce::logs
