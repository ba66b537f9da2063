#pragma once

#include <array>
#include <utility>

#include "barkonce/detect/journal_fields.hpp"

namespace barkonce {

// A longer line is passed on in pieces. Each begins with the end of the one before, so that a match across
// the cut is found, and both sides of the cut have a mark, so that `^` and `$` do not match there.
constexpr std::size_t longest_line = 1 << 20;
constexpr std::string_view cut_mark = "…";
std::string piece_after(std::string_view piece);  // How the next piece begins.

// Turns one log's text into blocks. Plain text passes as it is; journalctl's JSON, export and verbose
// forms and the files of container runtimes are recognised by their first line and unwrapped.
class Decoder {
 public:
  Decoder(std::string source, Calendar calendar);

  void recognise(std::string_view first_lines);  // For a log that is not decoded from its start.

  // `lines` are whole. The block holds until the next call, and no longer than `lines`.
  Block decode(std::string_view lines);
  Block finish();  // What an unfinished entry holds at the end of the log.

  // A decoder for any other stretch of the same log, which gives each stamp as it is written.
  Decoder sampler() const;
  bool take_loss() { return std::exchange(lost_, false); }  // Whether it dropped the end of a long entry.

  const std::string& source() const { return source_; }
  Calendar& calendar() { return calendar_; }

 private:
  enum class Form : std::uint8_t { undecided, plain, json, exported, verbose, json_file, cri };

  static Form form_of(std::string_view lines);
  void take_json(std::string_view line);
  void take_exported(std::string_view line);
  void take_verbose(std::string_view line);
  void take_json_file(std::string_view line);
  void take_cri(std::string_view line);
  void take_piece(std::string_view piece, bool last, bool errors, std::string_view time);
  void extend_value(std::string_view more);
  void end_entry();

  std::string source_;
  Calendar calendar_;
  Form form_ = Form::undecided;
  std::string respaced_;
  Messages messages_;
  JournalFields fields_;
  std::string field_;  // A field whose value goes on over several lines,
  std::string value_;  // and that value so far.
  std::size_t value_size_ = 0;
  bool lost_ = false;
  Entry container_;                    // Whose output this file is, by its path.
  std::array<std::string, 2> pieces_;  // Of an unfinished line of standard output and standard error.
};

}  // namespace barkonce
