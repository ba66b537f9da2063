#include "tracker.hpp"

#include <algorithm>

#include "barkonce/detect/packing.hpp"
#include "names.hpp"

namespace barkonce::logs {
namespace {

// How long a file that no glob matches is followed after it last grew.
constexpr Duration followed_for = 10min;
constexpr Duration held_open_for = 90s;  // The same for a deleted file, whose space is not free until then.
constexpr Duration in_use_for = 1h;      // Deleting a file that has been idle for longer is routine.
constexpr std::size_t most_missing = 256;
constexpr Duration missing_kept_for = 24h * 35;  // `delaycompress` can delay a copy by a month.

// Returns the path and state that the file's inode has now.
std::optional<ListedFile> locate(const FollowedFile& file,
                                 const std::map<FileId, const ListedFile*>& listed) {
  const auto found = listed.find(file.id);
  if (found != listed.end() && found->second->path == file.path) return *found->second;
  // A device can have another number after a reboot.
  if (const auto state = state_of(file.path); state && state->id.inode == file.id.inode)
    return ListedFile{file.path, *state};
  if (found != listed.end()) return *found->second;
  if (!file.file) return std::nullopt;
  const auto path = file.file->current_path();
  const auto state = state_of(path);
  return state && state->id == file.id ? std::optional(ListedFile{path, *state}) : std::nullopt;
}

// Whether the file still holds what was read. The inode alone proves nothing, since inodes are soon reused.
bool still_there(const FollowedFile& file, const std::optional<ListedFile>& found) try {
  if (file.file) return file.intact();
  if (!found) return false;
  if (file.settled && found->state.unchanged_from(*file.settled)) return true;
  if (file.unpacked != 0 && found->state.modified == file.unpacked) return true;
  if (file.position.read == 0)
    return file.unpacked == 0 && (found->path == file.path || found->state.modified == file.modified);
  if (S_ISFIFO(found->state.mode)) return true;
  const auto opened = File::open(found->path);
  return !opened || (file.position.head_matches(*opened) &&
                     (opened->compressed() || file.position.tail_matches(*opened)));
} catch (const std::system_error&) {
  return true;  // Reading it will show the problem.
}

bool was_rewritten(const FollowedFile& file, const std::optional<ListedFile>& found) try {
  if (file.file) return file.intact() && file.rewritten(*file.file);
  if (!found || !file.settled || found->state.modified == file.settled->modified ||
      found->state.size != file.position.read || !S_ISREG(found->state.mode)) {
    return false;
  }
  const auto opened = File::open(found->path);
  return opened && file.rewritten(*opened) && file.position.matches(*opened);
} catch (const std::system_error&) {
  return false;
}

// Truncating a file counts as a write too.
bool written_and_emptied(const FollowedFile& file, const FileState& state) {
  return file.writes > 1 && state.size == 0;
}

}  // namespace

void Tracker::compare(const Listing& listing, Time now) {
  now_ = now;
  std::map<FileId, const ListedFile*> listed;
  for (const auto& found : listing.files) {
    listed.emplace(found.state.id, &found);
    listed_paths_.insert(found.path);
  }
  auto seen = listed;
  for (const auto& found : listing.older) seen.emplace(found.state.id, &found);
  const auto missing_before = checkpoint_.departed.size();
  for (auto file = checkpoint_.files.begin(); file != checkpoint_.files.end();) {
    const auto found = locate(*file, seen);
    const bool rewritten = was_rewritten(*file, found);
    const bool there = !rewritten && track(*file, found);
    if (there) file->listed = listed.contains(file->id);
    removed |= !there;
    if (!there) mark_missing(*file, found, rewritten);
    file = there ? std::next(file) : checkpoint_.files.erase(file);
  }
  // A mirror whose original has gone holds the lines that were not read there.
  for (FollowedFile& file : checkpoint_.files) {
    if (file.mirror() && !file.behind &&
        (checkpoint_.departed.size() > missing_before || file.position.read < file.settled->size)) {
      file.behind = checkpoint_.looked;
      unread_.push_back(&file);
    }
  }
  for (const auto& found : listing.files) add_file(found);
  for (const auto& file : checkpoint_.files) checkpoint_.vacated.erase(file.path);
  if (checkpoint_.vacated.size() > most_missing + checkpoint_.files.size()) checkpoint_.vacated.clear();
  for (MissingFile& missing : checkpoint_.departed) {
    if (missing.searches > 0 && !missing.found) to_search_.push_back(&missing);
  }
}

// Updates the file's path and state. Returns false if it is gone.
bool Tracker::track(FollowedFile& file, const std::optional<ListedFile>& found) {
  if (!still_there(file, found)) return false;
  const bool moved = found ? found->path != file.path : !file.unreachable;
  const FileState state = found ? found->state : file.file->state();
  // The log may have been rotated more than once, and an empty log shows no sign even of one rotation.
  const bool left_folder = moved && (!found || folder_of(found->path) != folder_of(file.path));
  const bool was_empty =
      !file.piped && file.position.read == 0 &&
      (file.settled ? file.settled->modified != state.modified : state.size < file.known_size);
  if (!file.rotated && (left_folder || was_empty)) {
    MissingFile& earlier = add_missing(file);
    earlier.position = {};
    if (!file.settled) earlier.modified = std::min(earlier.modified, checkpoint_.newest);
    earlier.owed = was_empty && (state.size < file.known_size || written_and_emptied(file, state));
    earlier.searches = earlier.owed ? 2 : 1;
  }
  if (moved) {
    checkpoint_.vacated.insert(file.path);
    if (found) file.path = found->path;
    file.rotated = !found || found->path != file.home;
    file.active = now_;
    removed |= !found;
    changed = true;
  }
  file.unreachable = !found;
  file.id = state.id;
  known_.insert(file.id);
  watch_and_queue(file, state);
  return true;
}

// Watches the file, and queues it if it needs reading.
void Tracker::watch_and_queue(FollowedFile& file, FileState state) {
  if (watcher_ != nullptr && file.watch < 0 && !file.unreachable) {
    watcher_->watch(file);
    // It may have been written or rotated just before the watch began.
    if (file.watch >= 0) state = state_of(file.path).value_or(FileState{});
    if (state.id != file.id) watcher_->forget(file);
  }
  const bool compressed = file.unpacked != 0 || has_compressed_suffix(file.path);
  const bool unchanged = file.unpacked != 0 ? state.modified == file.unpacked
                                            : file.settled && state.unchanged_from(*file.settled);
  const bool to_hold = watcher_ != nullptr && !file.file && !compressed && open_files_.reserve(file);
  const bool to_flush = file.rotated && !file.undecided && file.position.unfinished > 0;
  if (unchanged && !file.behind && !to_hold && !to_flush && !S_ISFIFO(state.mode)) {
    file.fully_observed = watcher_ != nullptr;
    file.writes = 0;
    return;
  }
  if (!file.behind) file.behind = checkpoint_.looked;
  file.known_size = unchanged ? 0 : compressed && state.size > 0 ? file.position.read + 1 : state.size;
  file.modified = state.modified;
  file.unpacked = 0;
  unread_.push_back(&file);
}

MissingFile& Tracker::add_missing(const FollowedFile& file) {
  changed = true;
  return checkpoint_.departed.emplace_back(
      MissingFile{.path = file.path,
                  .position = file.position,
                  .at = now_,
                  .home = file.home.empty() ? file.path : file.home,
                  .id = file.id,
                  .modified = file.settled ? file.settled->modified : file.modified,
                  .behind = file.behind});
}

void Tracker::mark_missing(FollowedFile& file, const std::optional<ListedFile>& found, bool rewritten) {
  const Position& position = file.position;
  const auto listed = [&](const std::string& path) { return listed_paths_.contains(path); };
  const bool archive = file.rotated || file.mirror() || has_compressed_suffix(file.path) ||
                       std::ranges::any_of(originals_of(file.path), listed);

  // Writes that destroy an archive, such as those of shred, are not log lines.
  const bool written =
      !(file.rotated && file.file) &&
      (found && found->path == file.path ? written_and_emptied(file, found->state) : file.writes > 0);
  const bool unread = written || file.known_size > std::max(position.read, position.backlog);
  // If no daemon was watching, a log that was still in use is assumed to have had unread lines.
  const bool unseen = !file.fully_observed && !archive && !file.piped &&
                      (listed(file.path) || file.active + in_use_for > checkpoint_.looked);
  // A renamed empty file is added again under its new name.
  const bool renamed =
      found && position.read == 0 && std::ranges::count(possible_originals_of(found->path), file.path) > 0;
  MissingFile& missing = add_missing(file);
  missing.owed = (unread || unseen) && !renamed && !rewritten;
  // logrotate gives a compressed copy the mtime of the log itself, which is earlier than the plain copy's.
  if (archive) missing.modified = std::min(missing.modified, checkpoint_.newest);
  // A search can miss a file that is being renamed or compressed at that moment.
  missing.searches = missing.owed ? 2 : archive ? 0 : 1;
  checkpoint_.vacated.insert(file.path);
  if (watcher_ != nullptr) watcher_->forget(file);
  open_files_.close(file);
  if (position.unfinished > 0) unflushed_.emplace_back(std::move(file), &missing);
}

void Tracker::add_file(const ListedFile& found) {
  if (!known_.insert(found.state.id).second) return;
  FollowedFile& file = checkpoint_.files.emplace_back();
  const bool compressed = has_compressed_suffix(found.path);
  file.path = found.path;
  file.home = found.original.empty() ? found.path : found.original;
  file.id = found.state.id;
  file.rotated = compressed || !found.original.empty();
  file.piped = S_ISFIFO(found.state.mode);
  file.active = found.initial && !file.rotated ? std::min(now_, found.state.written()) : now_;
  if (found.initial) file.position.backlog = compressed ? Position::all : found.state.size;
  file.successor = !file.rotated && checkpoint_.vacated.contains(found.path) &&
                   std::ranges::none_of(originals_of(found.path),
                                        [&](auto& path) { return listed_paths_.contains(path); });
  file.undecided = !found.initial || found.state.size > 0;
  file.fully_observed = watcher_ != nullptr;
  file.listed = changed = true;
  watch_and_queue(file, found.state);
}

bool Tracker::search(const PollBudget& budget) {
  while (!to_search_.empty()) {
    MissingFile& missing = *to_search_.back();
    to_search_.pop_back();
    if (!archives_) archives_.emplace(checkpoint_.newest);
    const auto result = archives_->search(missing);
    for (const auto& found : result.files) add_file(found);
    missing.searches = result.located ? 0 : missing.searches - 1;
    missing.owed &= !result.located;
    changed = true;
    if (budget.exhausted()) return false;
  }
  archives_.reset();
  known_.clear();
  listed_paths_.clear();
  return true;
}

bool Tracker::searching() const {
  return std::ranges::any_of(checkpoint_.departed,
                             [](const MissingFile& one) { return one.searches > 0 && !one.found; });
}

std::vector<std::string> Tracker::take_lost(bool blind) {
  std::vector<std::string> paths;
  for (MissingFile& missing : checkpoint_.departed) {
    if (!missing.owed || missing.searches > 0 || missing.found) continue;
    // A check that cannot read its log already reports that, and the log may still come back.
    if (blind && !state_of(missing.path)) continue;
    missing.owed = false;
    paths.push_back(missing.path);
    changed = true;
  }
  return paths;
}

void Tracker::prune(const PollContext& context) {
  for (auto& [file, missing] : std::exchange(unflushed_, {})) {
    if (missing->found) continue;
    file.flush(context);
    missing->position = file.position;
  }
  checkpoint_.files.remove_if([&](FollowedFile& file) {
    file.active = std::min(file.active, context.now);
    if (file.listed || file.active + (file.unreachable ? held_open_for : followed_for) >= context.now)
      return false;
    add_missing(file);
    if (watcher_ != nullptr) watcher_->forget(file);
    open_files_.close(file);
    return true;
  });
  const auto open = [](const MissingFile& one) { return !one.found && (one.owed || one.searches > 0); };
  checkpoint_.departed.remove_if([&](const MissingFile& one) {
    return !open(one) && (one.found || one.position.read == 0 || one.at + missing_kept_for < context.now);
  });
  checkpoint_.departed.remove_if([&, left = checkpoint_.departed.size()](const MissingFile& one) mutable {
    return left-- > most_missing && !open(one) && one.at + MissingFile::recent_for < context.now;
  });
}

}  // namespace barkonce::logs
