#include "file_reader.hpp"

namespace barkonce::logs {
namespace {

// A rotated or compressed file counts as finished when it has not been written for this long.
constexpr Duration writer_pause = 1s;
constexpr Duration compressor_pause = 3s;

}  // namespace

bool FileReader::read(FollowedFile& file, bool just_listed, PollContext& context) {
  if (needs_listing(file, just_listed)) {
    status_.outdated = true;
    return true;
  }
  if (file.piped) file.undecided = false;
  if (file.undecided) {
    if (!skip_already_read(file, file.file->state(), context)) return false;
    if (file.undecided || file.unpacked != 0) return true;
  }
  const auto head = file.position.head;
  const auto outcome = file.read(context);
  if (copy_detector_ && file.position.head != head) copy_detector_->add(file);
  if (file.take_loss()) add_gap(file.path + " has an entry of over 1 MiB, whose end was not read");
  if (outcome == FollowedFile::Outcome::read) finish(file, context);
  status_.outdated |= outcome == FollowedFile::Outcome::replaced;
  return outcome != FollowedFile::Outcome::unfinished;
}

bool FileReader::needs_listing(FollowedFile& file, bool just_listed) const {
  if (file.unpacked != 0 || !file.open() || !file.intact() || file.rewritten(*file.file)) return true;
  if (file.piped || file.file->compressed() || file.position.read > 0) return false;
  // No checksum can show that an empty file has since been written, copied and truncated. A listing checks
  // for that if the size suggests it, or if listing is cheap.
  const FileState state = file.file->state();
  if (state.size < file.known_size) return true;
  return just_listed ? state.size == 0 && state.modified != file.modified
                     : state.size == 0 || checkpoint_.has_few_files();
}

// Skips the part of a new file that was already read or is too old. Returns false if the budget ran out
// first.
bool FileReader::skip_already_read(FollowedFile& file, const FileState& state, const PollContext& context) {
  const bool compressed = file.file->compressed();
  if (!compressed && state.size <= file.position.read) {
    settle(file, state);
    return true;
  }
  status_.must_save = true;
  if (file.position.backlog > file.position.read) {
    file.undecided = false;
    if (compressed) file.position.backlog = Position::all;
    // A file that has long been idle holds nothing that matters now.
    if (compressed && state.written() + horizon_ < context.now) settle(file, state);
    if (!compressed && state.size > PollBudget::most_bytes && state.written() + horizon_ + 24h < context.now)
      file.skip_to(state.size);
    // A log that was read under another glob may have become this one.
    if (file.unpacked != 0 || checkpoint_.departed.empty()) return true;
    file.undecided = true;
  }
  if (!copy_detector_) copy_detector_.emplace(checkpoint_, context.now);
  if (!copy_detector_->skip_already_read(file, context.budget)) return false;
  // The lines of such an archive were written before the last round, under some other name.
  const bool stale = compressed && file.position.read == 0 && file.position.backlog == 0 &&
                     state.written() + 1s < std::min(checkpoint_.looked, time_of_file(checkpoint_.newest));
  if (file.undecided || stale) {
    status_.waiting |= file.undecided && file.position.read < state.size;
    settle(file, state);
  } else if (file.file->damaged() && still_compressing(file, state, context.now)) {
    file.undecided = true;
    file.move_to({.backlog = file.position.backlog});
  } else {
    copy_detector_->add(file);
  }
  return true;
}

// A compressed file that ends early may still be being written.
bool FileReader::still_compressing(const FollowedFile& file, const FileState& state, Time now) {
  const Time changed = time_of_file(state.changed);
  const bool compressing = !file.file->state().unchanged_from(state) ||
                           (daemon_ && changed <= now + 1s && now < changed + compressor_pause);
  status_.waiting |= compressing;
  return compressing;
}

void FileReader::finish(FollowedFile& file, const PollContext& context) {
  if (file.file->damaged()) {
    if (still_compressing(file, file.batch_state(), context.now)) return;
    if (file.position.backlog != Position::all)
      add_gap(file.path + " is damaged, or packed in an unknown way");
  }
  if (file.rotated && file.position.unfinished > 0) {
    if (daemon_ && !file.file->compressed() && context.now < file.active + writer_pause) {
      status_.waiting = true;
    } else {
      file.flush(context);
      status_.must_save = true;
    }
  }
  settle(file, file.batch_state());
}

void FileReader::settle(FollowedFile& file, const FileState& state) const {
  file.settle(state);
  file.fully_observed = daemon_;
}

void FileReader::add_gap(std::string what) {
  status_.gaps.push_back(std::move(what));
  status_.must_save = true;
}

}  // namespace barkonce::logs
