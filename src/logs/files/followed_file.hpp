#pragma once

#include "barkonce/detect/decoder.hpp"
#include "barkonce/detect/retiming.hpp"
#include "barkonce/logs/lines.hpp"
#include "barkonce/logs/source.hpp"
#include "position.hpp"

namespace barkonce::logs {

// What one poll reads with.
struct PollContext {
  Time now;
  const Sink& sink;
  ReadBuffer buffer{ReadBuffer::default_size};
  PollBudget budget;
};

// One log file, and the state of reading it. It turns the file's new bytes into blocks of lines.
class FollowedFile {
 public:
  enum class Outcome : std::uint8_t { read, unfinished, replaced };

  // These members are saved, and their names are keys in the checkpoint.
  std::string path;
  std::string home;  // Its path when it was first seen, or the path of the log whose archive it is.
  FileId id;
  Position position;
  bool undecided = false;     // It may be a copy of another file, so it is not read yet.
  bool rotated = false;       // No more writes are expected, so a last line without a newline is complete.
  bool successor = false;     // It took the place of a log that was rotated or truncated.
  bool piped = false;         // It is a named pipe.
  Time active;                // When it last grew or moved.
  std::int64_t unpacked = 0;  // For a compressed file that was read to its end: its mtime.
  std::optional<FileState> settled;  // Its state when it was last read to its end.
  std::optional<Time> behind;        // While it may have unread lines: when it last had none.
  std::uint64_t known_size = 0;      // Until it is read to its end: the size that it was seen to have.

  // These members are not saved.
  std::optional<File> file;     // It is unset while the file is closed.
  bool listed = false;          // The latest listing contains it.
  bool unreachable = false;     // No path leads to it, so it must stay open.
  bool fully_observed = false;  // This daemon has seen every change to it.
  int writes = 0;             // The inotify write events since it was last read. Consecutive ones are merged.
  std::int64_t modified = 0;  // Its mtime when it was last seen.
  int watch = -1;

  bool open();  // Returns false if its path no longer leads to it. Throws if it cannot be opened.
  void close();
  // Whether another file holds everything that this one holds.
  bool mirror() const { return undecided && settled && settled->size > 0; }
  bool intact() const;                       // Whether the open file still holds what was read.
  bool rewritten(const File& opened) const;  // Whether it has been overwritten with the same bytes.
  void move_to(const Position& start);
  void skip_to(std::uint64_t offset);
  void settle(const FileState& state);  // Records that it has no unread lines in this state.

  // Reads up to the size that the file has now. After `unfinished`, the next call continues the same batch.
  Outcome read(PollContext& context);
  const FileState& batch_state() const { return batch_state_; }  // Its state when that batch began.
  void flush(const PollContext& context);                        // Passes on a last line that has no newline.
  bool take_loss() { return decoder_ && decoder_->take_loss(); }

 private:
  void resume();
  void begin_batch(Time now);
  bool sample_batch(const PollBudget& budget);
  void sample(std::uint64_t offset, std::size_t size, std::vector<LineTime>& readings);
  std::shared_ptr<const Retiming> backlog_retiming(Time now);
  bool read_block(PollContext& context, std::uint64_t end);
  void deliver(std::string_view lines, bool backlog, const PollContext& context);
  Decoder& decoder(Time now);

  bool resumed_ = false;  // `lines_`, `head_` and `tail_` agree with the position.
  LineSplitter lines_;
  std::string head_;
  std::string tail_;
  std::unique_ptr<Decoder> decoder_;

  // A batch is the lines that were new at one moment. Their timestamps are corrected together, however many
  // polls it takes to read them.
  bool in_batch_ = false;
  FileState batch_state_;
  WriteInterval interval_;
  std::optional<std::uint64_t> sample_offset_;  // The next offset to sample, while sampling is in progress.
  std::vector<LineTime> readings_;
  std::shared_ptr<const Retiming> retiming_;  // It is null for a batch that fits in one read.
  std::shared_ptr<const Retiming> backlog_retiming_;
};

}  // namespace barkonce::logs
