#include "tracker.hpp"

#include <algorithm>

#include "barkonce/detect/packing.hpp"
#include "names.hpp"
#include "sameness.hpp"

namespace barkonce::logs {
namespace {

constexpr Duration followed_for = 10min;  // A file that no glob matches any more, from its last growth.
constexpr Duration held_open_for = 90s;   // The same for a deleted file, whose space is not free until then.
constexpr Duration in_use_for = 1h;       // Deleting a file that has been idle for longer is routine.
constexpr std::size_t most_departed = 256;
constexpr Duration departed_for = 24h * 35;  // A monthly rotation may pack a file only at the next.

// Where its inode is now.
std::optional<Found> locate(const Followed& file, const std::map<FileId, const Found*>& listed) {
  const auto found = listed.find(file.id);
  if (found != listed.end() && found->second->path == file.path) return *found->second;
  // A device can have another number after a reboot.
  if (const auto state = state_of(file.path); state && state->id.inode == file.id.inode)
    return Found{file.path, *state};
  if (found != listed.end()) return *found->second;
  if (!file.file) return std::nullopt;
  const auto path = file.file->present_path();
  const auto state = state_of(path);
  return state && state->id == file.id ? std::optional(Found{path, *state}) : std::nullopt;
}

// Whether what was read is still in it. An inode is soon used again, so that alone proves nothing.
bool still_there(const Followed& file, const std::optional<Found>& found) try {
  if (file.file) return file.intact();
  if (!found) return false;
  if (file.settled && found->state.unchanged_from(*file.settled)) return true;
  if (file.unpacked != 0 && found->state.modified == file.unpacked) return true;
  if (file.position.read == 0)
    return file.unpacked == 0 && (found->path == file.path || found->state.modified == file.modified);
  if (S_ISFIFO(found->state.mode)) return true;
  const auto opened = File::open(found->path);
  return !opened || (file.position.begins(*opened) && (opened->packed() || file.position.ends_in(*opened)));
} catch (const std::system_error&) {
  return true;  // Reading it will show the problem.
}

bool written_anew(const Followed& file, const std::optional<Found>& found) try {
  if (file.file) return file.intact() && rewritten(file, *file.file);
  if (!found || !file.settled || found->state.modified == file.settled->modified ||
      found->state.size != file.position.read || !S_ISREG(found->state.mode)) {
    return false;
  }
  const auto opened = File::open(found->path);
  return opened && rewritten(file, *opened) && file.position.begins(*opened) &&
         file.position.ends_in(*opened);
} catch (const std::system_error&) {
  return false;
}

// Truncating a file counts as a write too.
bool written_and_emptied(const Followed& file, const FileState& state) {
  return file.writes > 1 && state.size == 0;
}

}  // namespace

void Tracker::compare(const Listing& listing, Time now) {
  now_ = now;
  std::map<FileId, const Found*> listed;
  for (const auto& found : listing.files) {
    listed.emplace(found.state.id, &found);
    listed_paths_.insert(found.path);
  }
  auto seen = listed;
  for (const auto& found : listing.older) seen.emplace(found.state.id, &found);
  const auto departed_before = memory_.departed.size();
  for (auto file = memory_.files.begin(); file != memory_.files.end();) {
    const auto found = locate(*file, seen);
    const bool anew = written_anew(*file, found);
    const bool there = !anew && track(*file, found);
    if (there) file->listed = listed.contains(file->id);
    removed |= !there;
    if (!there) depart(*file, found, anew);
    file = there ? std::next(file) : memory_.files.erase(file);
  }
  // A mirror whose original has gone holds the lines that were not read there.
  for (Followed& file : memory_.files) {
    if (file.mirror() && !file.behind &&
        (memory_.departed.size() > departed_before || file.position.read < file.settled->size)) {
      file.behind = memory_.looked;
      unread_.push_back(&file);
    }
  }
  for (const auto& found : listing.files) take_in(found);
  for (const auto& file : memory_.files) memory_.vacated.erase(file.path);
  if (memory_.vacated.size() > most_departed + memory_.files.size()) memory_.vacated.clear();
  for (Departed& departed : memory_.departed) {
    if (departed.searches > 0 && !departed.found) sought_.push_back(&departed);
  }
}

// False if it is gone.
bool Tracker::track(Followed& file, const std::optional<Found>& found) {
  if (!still_there(file, found)) return false;
  const bool moved = found ? found->path != file.path : !file.astray;
  const FileState state = found ? found->state : file.file->state();
  // The log may have been rotated more than once. One that was empty shows no sign even of the first time.
  const bool left_folder = moved && (!found || folder_of(found->path) != folder_of(file.path));
  const bool was_empty =
      !file.piped && file.position.read == 0 &&
      (file.settled ? file.settled->modified != state.modified : state.size < file.known_size);
  if (!file.rotated && (left_folder || was_empty)) {
    Departed& earlier = note_departure(file);
    earlier.position = {};
    if (!file.settled) earlier.modified = std::min(earlier.modified, memory_.newest);
    earlier.owed = was_empty && (state.size < file.known_size || written_and_emptied(file, state));
    earlier.searches = earlier.owed ? 2 : 1;
  }
  if (moved) {
    memory_.vacated.insert(file.path);
    if (found) file.path = found->path;
    file.rotated = !found || found->path != file.home;
    file.active = now_;
    removed |= !found;
    changed = true;
  }
  file.astray = !found;
  file.id = state.id;
  known_.insert(file.id);
  check(file, state);
  return true;
}

// Watches it, and notes whether it needs reading.
void Tracker::check(Followed& file, FileState state) {
  if (watcher_ != nullptr && file.watch < 0 && !file.astray) {
    watcher_->watch(file);
    // It may have been written or rotated just before the watch began.
    if (file.watch >= 0) state = state_of(file.path).value_or(FileState{});
    if (state.id != file.id) watcher_->forget(file);
  }
  const bool packed = file.unpacked != 0 || named_packed(file.path);
  const bool unchanged = file.unpacked != 0 ? state.modified == file.unpacked
                                            : file.settled && state.unchanged_from(*file.settled);
  const bool to_hold = watcher_ != nullptr && !file.file && !packed && held_.reserve(file);
  const bool to_flush = file.rotated && !file.undecided && file.position.unfinished > 0;
  if (unchanged && !file.behind && !to_hold && !to_flush && !S_ISFIFO(state.mode)) {
    file.current = watcher_ != nullptr;
    file.writes = 0;
    return;
  }
  if (!file.behind) file.behind = memory_.looked;
  file.known_size = unchanged ? 0 : packed && state.size > 0 ? file.position.read + 1 : state.size;
  file.modified = state.modified;
  file.unpacked = 0;
  unread_.push_back(&file);
}

Departed& Tracker::note_departure(const Followed& file) {
  changed = true;
  return memory_.departed.emplace_back(
      Departed{.path = file.path,
               .position = file.position,
               .at = now_,
               .home = file.home.empty() ? file.path : file.home,
               .id = file.id,
               .modified = file.settled ? file.settled->modified : file.modified,
               .behind = file.behind});
}

void Tracker::depart(Followed& file, const std::optional<Found>& found, bool anew) {
  const Position& position = file.position;

  const auto listed = [&](const std::string& path) { return listed_paths_.contains(path); };
  const bool archive = file.rotated || file.mirror() || named_packed(file.path) ||
                       std::ranges::any_of(originals_of(file.path), listed);

  // The writes that destroy an archive, such as those of shred, are no lines.
  const bool written =
      !(file.rotated && file.file) &&
      (found && found->path == file.path ? written_and_emptied(file, found->state) : file.writes > 0);
  const bool unread = written || file.known_size > std::max(position.read, position.backlog);
  // Nobody saw what became of it. It was written to if it was still in use.
  const bool unseen = !file.current && !archive && !file.piped &&
                      (listed(file.path) || file.active + in_use_for > memory_.looked);
  // It is taken in again under its new name.
  const bool renamed =
      found && position.read == 0 && std::ranges::count(possible_originals_of(found->path), file.path) > 0;
  Departed& departed = note_departure(file);
  departed.owed = (unread || unseen) && !renamed && !anew;
  // logrotate gives a packed copy the time of the log itself, which is earlier than the copy's.
  if (archive) departed.modified = std::min(departed.modified, memory_.newest);
  // A search can miss a file that is being renamed or packed at that moment.
  departed.searches = departed.owed ? 2 : archive ? 0 : 1;
  memory_.vacated.insert(file.path);
  if (watcher_ != nullptr) watcher_->forget(file);
  held_.close(file);
  if (position.unfinished > 0) cut_short_.emplace_back(std::move(file), &departed);
}

void Tracker::take_in(const Found& found) {
  if (!known_.insert(found.state.id).second) return;
  Followed& file = memory_.files.emplace_back();
  const bool packed = named_packed(found.path);
  file.path = found.path;
  file.home = found.original.empty() ? found.path : found.original;
  file.id = found.state.id;
  file.rotated = packed || !found.original.empty();
  file.piped = S_ISFIFO(found.state.mode);
  file.active = found.first_sight && !file.rotated ? std::min(now_, found.state.written()) : now_;
  if (found.first_sight) file.position.backlog = packed ? Position::all : found.state.size;
  file.successor = !file.rotated && memory_.vacated.contains(found.path) &&
                   std::ranges::none_of(originals_of(found.path),
                                        [&](auto& path) { return listed_paths_.contains(path); });
  file.undecided = !found.first_sight || found.state.size > 0;
  file.current = watcher_ != nullptr;
  file.listed = changed = true;
  check(file, found.state);
}

bool Tracker::search(const Slice& slice) {
  while (!sought_.empty()) {
    Departed& departed = *sought_.back();
    sought_.pop_back();
    if (!archives_) archives_.emplace(memory_.newest);
    const auto result = archives_->search(departed);
    for (const auto& found : result.files) take_in(found);
    departed.searches = result.accounted_for ? 0 : departed.searches - 1;
    departed.owed &= !result.accounted_for;
    changed = true;
    if (slice.over()) return false;
  }
  archives_.reset();
  known_.clear();
  listed_paths_.clear();
  return true;
}

bool Tracker::searching() const {
  return std::ranges::any_of(memory_.departed,
                             [](const Departed& one) { return one.searches > 0 && !one.found; });
}

std::vector<std::string> Tracker::take_lost(bool blind) {
  std::vector<std::string> paths;
  for (Departed& departed : memory_.departed) {
    if (!departed.owed || departed.searches > 0 || departed.found) continue;
    // A check that is blind says so itself, and its log may yet come back.
    if (blind && !state_of(departed.path)) continue;
    departed.owed = false;
    paths.push_back(departed.path);
    changed = true;
  }
  return paths;
}

void Tracker::tidy(const Pass& pass) {
  for (auto& [file, departed] : std::exchange(cut_short_, {})) {
    if (departed->found) continue;
    file.flush(pass);
    departed->position = file.position;
  }
  memory_.files.remove_if([&](Followed& file) {
    file.active = std::min(file.active, pass.now);
    if (file.listed || file.active + (file.astray ? held_open_for : followed_for) >= pass.now) return false;
    note_departure(file);
    if (watcher_ != nullptr) watcher_->forget(file);
    held_.close(file);
    return true;
  });
  const auto open = [](const Departed& one) { return !one.found && (one.owed || one.searches > 0); };
  memory_.departed.remove_if([&](const Departed& one) {
    return !open(one) && (one.found || one.position.read == 0 || one.at + departed_for < pass.now);
  });
  memory_.departed.remove_if([&, left = memory_.departed.size()](const Departed& one) mutable {
    return left-- > most_departed && !open(one) && one.at + Departed::recent_for < pass.now;
  });
}

}  // namespace barkonce::logs
