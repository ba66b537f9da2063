#include "file_reader.hpp"

#include "sameness.hpp"

namespace barkonce::logs {
namespace {

// Whoever has not written to a rotated file for this long has finished it.
constexpr Duration writer_pause = 1s;
constexpr Duration packer_pause = 3s;

}  // namespace

bool FileReader::read(Followed& file, bool just_listed, Pass& pass) {
  if (needs_listing(file, just_listed)) {
    notes_.outdated = true;
    return true;
  }
  if (file.piped) file.undecided = false;
  if (file.undecided) {
    if (!decide(file, file.file->state(), pass)) return false;
    if (file.undecided || file.unpacked != 0) return true;
  }
  const auto head = file.position.head;
  const auto outcome = file.read(pass);
  if (copies_ && file.position.head != head) copies_->add(file);
  if (file.take_loss()) add_gap(file.path + " has an entry of over 1 MiB, whose end was not read");
  if (outcome == Followed::Outcome::read) finish(file, pass);
  notes_.outdated |= outcome == Followed::Outcome::replaced;
  return outcome != Followed::Outcome::unfinished;
}

bool FileReader::needs_listing(Followed& file, bool just_listed) const {
  if (file.unpacked != 0 || !file.open() || !file.intact() || rewritten(file, *file.file)) return true;
  if (file.piped || file.file->packed() || file.position.read > 0) return false;
  // No checksum shows that a file which was empty has been written, copied and truncated. That is looked
  // into if its size hints at it, or if a listing costs little.
  const FileState state = file.file->state();
  if (state.size < file.known_size) return true;
  return just_listed ? state.size == 0 && state.modified != file.modified : state.size == 0 || memory_.few();
}

// Passes over what a new file holds that is not new. False if the slice ended first.
bool FileReader::decide(Followed& file, const FileState& state, const Pass& pass) {
  const bool packed = file.file->packed();
  if (!packed && state.size <= file.position.read) {
    settle(file, state);
    return true;
  }
  notes_.must_save = true;
  if (file.position.backlog > file.position.read) {
    file.undecided = false;
    if (packed) file.position.backlog = Position::all;
    // A file that has long been idle holds nothing that matters now.
    if (packed && state.written() + horizon_ < pass.now) settle(file, state);
    if (!packed && state.size > Slice::most_bytes && state.written() + horizon_ + 24h < pass.now)
      file.skip_to(state.size);
    // A log that was read under another glob may have become this one.
    if (file.unpacked != 0 || memory_.departed.empty()) return true;
    file.undecided = true;
  }
  if (!copies_) copies_.emplace(memory_, pass.now);
  if (!copies_->decide(file, pass.slice)) return false;
  // The lines of such an archive were written before the last look, under some other name.
  const bool stale = packed && file.position.read == 0 && file.position.backlog == 0 &&
                     state.written() + 1s < std::min(memory_.looked, time_of_file(memory_.newest));
  if (file.undecided || stale) {
    notes_.waiting |= file.undecided && file.position.read < state.size;
    settle(file, state);
  } else if (file.file->damaged() && still_packing(file, state, pass.now)) {
    file.undecided = true;
    file.move_to({.backlog = file.position.backlog});
  } else {
    copies_->add(file);
  }
  return true;
}

// A packed file that ends early may not be finished yet.
bool FileReader::still_packing(const Followed& file, const FileState& state, Time now) {
  const Time changed = time_of_file(state.changed);
  const bool packing = !file.file->state().unchanged_from(state) ||
                       (daemon_ && changed <= now + 1s && now < changed + packer_pause);
  notes_.waiting |= packing;
  return packing;
}

void FileReader::finish(Followed& file, const Pass& pass) {
  if (file.file->damaged()) {
    if (still_packing(file, file.state_read(), pass.now)) return;
    if (file.position.backlog != Position::all)
      add_gap(file.path + " is damaged, or packed in an unknown way");
  }
  if (file.rotated && file.position.unfinished > 0) {
    if (daemon_ && !file.file->packed() && pass.now < file.active + writer_pause) {
      notes_.waiting = true;
    } else {
      file.flush(pass);
      notes_.must_save = true;
    }
  }
  settle(file, file.state_read());
}

void FileReader::settle(Followed& file, const FileState& state) const {
  file.settle(state);
  file.current = daemon_;
}

void FileReader::add_gap(std::string what) {
  notes_.gaps.push_back(std::move(what));
  notes_.must_save = true;
}

}  // namespace barkonce::logs
