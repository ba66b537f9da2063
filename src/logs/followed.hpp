#pragma once

#include "barkonce/detect/decoder.hpp"
#include "barkonce/logs/source.hpp"
#include "barkonce/model/json.hpp"
#include "file.hpp"
#include "lines.hpp"

namespace barkonce::logs {

// How far some content has been read, and enough of it to know it again under any name or inode.
struct Position {
  static constexpr std::uint64_t sample = 256;  // The first and the last bytes read, this many of each.

  std::uint64_t read = 0;
  std::uint64_t unfinished = 0;  // How many of those bytes await their newline.
  bool skipping = false;
  std::uint64_t backlog = 0;  // Bytes up to here were there before barkonce first saw the log.
  std::uint32_t head = 0;     // Checksums.
  std::uint32_t tail = 0;

  bool begins(std::string_view first_bytes) const;
  bool ends_in(const File& file) const;
};
BARKONCE_STORED(Position, read, unfinished, skipping, backlog, head, tail)
BARKONCE_STORED(FileId, device, inode)

// One file and the reading of it.
class Followed {
 public:
  std::string path;
  std::string home;  // Its path when it was first seen, unless it was an archive then.
  FileId id;
  Position position;
  bool undecided = false;  // It may be a copy of another, so it is not read yet.
  bool rotated = false;    // No more is expected, so a last line without a newline is complete.
  Time active;             // When it last grew or moved.

  std::int64_t unpacked = 0;  // The last change of a `.gz` file that has been read to its end.

  std::optional<File> file;
  std::optional<FileState> settled;  // Its state when it was last read to its end.
  bool listed = false;
  int watch = -1;

  bool intact() const;          // The open file still holds what was read.
  void resume(Position start);  // Goes on from there in the open file.
  void skip_to(std::uint64_t offset);
  void settle(const FileState& state);  // It holds nothing unread, and can be closed.

  std::size_t read(const Buffer& buffer, Time now, const Sink& sink);  // Returns 0 at the end.
  void flush(const Buffer& buffer, Time now, const Sink& sink);

 private:
  void deliver(std::string_view lines, bool backlog, Time now, const Sink& sink);

  Lines lines_;
  std::string head_;
  std::string tail_;
  std::optional<Decoder> decoder_;
};
BARKONCE_STORED(Followed, path, home, id, position, undecided, rotated, active, unpacked)

}  // namespace barkonce::logs
