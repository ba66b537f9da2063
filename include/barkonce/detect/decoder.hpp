#pragma once

#include <array>
#include <utility>

#include "barkonce/detect/journal_fields.hpp"

namespace barkonce {

// A longer line is passed on in pieces. Each begins with the end of the one before, so that a match across
// the cut is found, and both sides of the cut have a mark, so that `^` and `$` do not match there.
constexpr std::size_t longest_line = 1 << 20;
constexpr std::string_view cut_mark = "…";
std::string piece_after(std::string_view piece);  // Returns the beginning of the next piece.

// Turns one log's text into blocks. Plain text passes unchanged. journalctl's JSON, export and verbose
// formats and the files of container runtimes are recognised by their first line and unwrapped. An entry may
// span several calls, so the text must come in order. Malformed text is skipped, and never throws.
class Decoder {
 public:
  Decoder(std::string source, TimestampReader timestamps);

  void recognise(std::string_view first_lines);  // Call it if decoding does not begin at the log's start.

  // `lines` must be whole. The block is valid until the next call, and no longer than `lines`.
  Block decode(std::string_view lines);
  Block finish();  // Returns the unfinished entry at the end of the log.

  // Returns a decoder for any other part of the same log, which does not adjust timestamps.
  Decoder sampler() const;
  bool take_loss() { return std::exchange(lost_, false); }  // Whether it dropped the end of a long entry.

  const std::string& source() const { return source_; }
  TimestampReader& timestamps() { return timestamps_; }

 private:
  enum class Format : std::uint8_t { undecided, plain, json, exported, verbose, json_file, cri };

  static Format detect_format(std::string_view lines);
  void decode_json(std::string_view line);
  void decode_export(std::string_view line);
  void decode_verbose(std::string_view line);
  void decode_json_file(std::string_view line);
  void decode_cri(std::string_view line);
  void add_piece(std::string_view piece, bool last, bool is_stderr, std::string_view time);
  void extend_value(std::string_view more);
  void end_entry();

  std::string source_;
  TimestampReader timestamps_;
  Format format_ = Format::undecided;
  std::string respaced_;
  Messages messages_;
  JournalFields fields_;
  std::string field_;  // The name of a field whose value continues over several lines.
  std::string value_;  // That value so far.
  std::size_t value_size_ = 0;
  bool lost_ = false;
  Entry container_;                    // The container that the file's path names.
  std::array<std::string, 2> pieces_;  // The unfinished lines of standard output and standard error.
};

}  // namespace barkonce
