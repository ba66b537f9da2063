#include "copy_detector.hpp"

#include <algorithm>

#include "names.hpp"

namespace barkonce::logs {
namespace {

constexpr std::size_t most_compared = 8;  // The limit applies to each name and to each beginning.

bool is_claimed(const MissingFile* missing) { return missing->found; }
bool is_claimed(const FollowedFile*) { return false; }

bool named_after(const FollowedFile& copy, const FollowedFile& original) {
  return (copy.home == original.path && copy.home != copy.path) ||
         std::ranges::count(possible_originals_of(copy.path), original.path) > 0;
}

// A program that prints no timestamps writes the same bytes in each run. Then only the name or the mtime of a
// file can show that it is a copy.
bool may_be_another_run(const FollowedFile& file, const std::string& path, const std::string& home,
                        std::int64_t modified) {
  const FileState state = file.file->state();
  const auto originals = possible_originals_of(file.path);
  const auto name = name_of(file.path);
  const bool named = std::ranges::count(originals, path) + std::ranges::count(originals, home) > 0 ||
                     (name != name_of(path) && name.ends_with(name_of(path)));
  return !file.rotated && !named && state.modified != modified && repeatable(*file.file, state.size);
}

// Whether a file that took the place of a log, and holds what was read of that, is a copy of it.
bool continues(const FollowedFile& file, const Position& known, std::int64_t modified) {
  return file.file->state().modified == modified || !repeatable(*file.file, known.read);
}

// Whether `original` has the same bytes where `copy` ends.
bool mirrors(const FollowedFile& copy, const FollowedFile& original, std::string_view head,
             std::uint64_t size) {
  const bool alike = original.position.read == 0
                         ? named_after(copy, original)
                         : size < Position::sample || original.position.head_matches(head);
  if (!alike || original.unpacked != 0) return false;
  const auto reopened = original.file ? std::nullopt : File::open(original.path);
  const auto& file = original.file ? original.file : reopened;
  const auto last = size - std::min(size, Position::sample);
  return file && !file->pipe() && !file->compressed() && file->state().id == original.id &&
         file->bytes(0, head.size()) == head &&
         file->bytes(last, size - last) == copy.file->bytes(last, size - last);
}

// Keeps the candidates that begin like the file and were read further. They are sorted by position, so that a
// compressed file is decompressed only once.
template <class Known>
void keep_read_further(std::vector<Known*>& all, const FollowedFile& file, std::string_view head) {
  std::erase_if(all, [&](const Known* known) {
    return known->position.read <= file.position.read || !known->position.head_matches(head);
  });
  std::ranges::stable_sort(all, {}, [](const Known* known) { return known->position.read; });
}

}  // namespace

template <class Known>
void CopyDetector::Index<Known>::add(Known& known) {
  const auto add_to = [&](std::deque<Known*>& list) {
    if (list.empty() || list.front() != &known) list.push_front(&known);
  };
  add_to(by_path[known.path]);
  if (!known.home.empty()) add_to(by_path[known.home]);
  for (const auto& original : originals_of(known.path)) add_to(by_path[original]);
  const Position& position = known.position;
  if (position.read > 0) add_to(by_head[std::min(position.read, Position::sample)][position.head]);
}

template <class Known>
std::vector<Known*> CopyDetector::Index<Known>::related(const FollowedFile& file, std::string_view head) {
  std::vector<Known*> all;
  const auto take = [&](auto& lists, const auto& key) {
    const auto found = lists.find(key);
    if (found == lists.end()) return;
    auto& list = found->second;
    while (!list.empty() && is_claimed(list.front())) list.pop_front();
    for (std::size_t index = 0; index < std::min(list.size(), most_compared); ++index) {
      if (!is_claimed(list[index]) && std::ranges::count(all, list[index]) == 0) all.push_back(list[index]);
    }
  };
  take(by_path, file.home);
  for (const auto& original : possible_originals_of(file.path)) take(by_path, original);
  for (auto& [size, lists] : by_head) {
    if (size <= head.size()) take(lists, checksum(head.substr(0, size)));
  }
  return all;
}

CopyDetector::CopyDetector(Checkpoint& checkpoint, Time now) : now_(now) {
  for (MissingFile& missing : checkpoint.departed) {
    if (missing.position.read > 0) missing_.add(missing);
  }
  std::vector<FollowedFile*> files;
  for (FollowedFile& file : checkpoint.files) files.push_back(&file);
  std::ranges::stable_sort(files, {}, &FollowedFile::active);
  for (FollowedFile* const file : files) add(*file);
}

void CopyDetector::add(FollowedFile& file) {
  files_.add(file);
  std::erase(latest_, &file);
  latest_.push_front(&file);
  if (latest_.size() > most_compared) latest_.pop_back();
}

bool CopyDetector::skip_already_read(FollowedFile& file, const PollBudget& budget) {
  const auto head = file.file->bytes(0, Position::sample);
  if (!match_missing(file, head, budget)) return false;
  if (file.successor && file.position.read == 0) match_predecessors(file, head);
  if (file.successor || file.file->state().size <= file.position.backlog) file.undecided = false;
  if (file.undecided && !match_followed(file, head, budget)) return false;
  compared_.clear();
  return true;
}

CopyDetector::Seek CopyDetector::seek(const FollowedFile& file, const Position& known,
                                      const PollBudget& budget) {
  if (known.read <= file.position.read || compared_.contains(&known)) return Seek::skipped;
  if (!file.file->seek(known.read, budget)) return Seek::out_of_budget;
  compared_.insert(&known);
  return Seek::reached;
}

bool CopyDetector::match_missing(FollowedFile& file, std::string_view head, const PollBudget& budget) {
  auto all = missing_.related(file, head);
  std::erase_if(all, [&](const MissingFile* one) {
    // What takes the place of a log is new, even if it begins with the same few words.
    if (file.successor) {
      const bool grown =
          one->position.read >= Position::sample && file.file->state().size > one->position.read;
      if (one->path != file.path || !(grown || continues(file, one->position, one->modified))) return true;
    } else if (one->path != file.path && named_alike(one->path, file.path) &&
               may_be_another_run(file, one->path, one->home, one->modified)) {
      return true;
    }
    // Only compression can produce a copy long after a rotation.
    return one->at + MissingFile::recent_for < now_ && !file.file->compressed() && one->id != file.id;
  });
  keep_read_further(all, file, head);
  // A file's own predecessor is a likelier original than another log that begins with the same words.
  const auto originals = possible_originals_of(file.path);
  const auto same_log = [&](const MissingFile* one) {
    return one->home == file.home || std::ranges::count(originals, one->home) > 0;
  };
  if (std::ranges::any_of(all, same_log)) std::erase_if(all, std::not_fn(same_log));

  MissingFile* best = nullptr;
  for (MissingFile* const missing : all) {
    const Position& known = missing->position;
    const auto result = seek(file, known, budget);
    if (result == Seek::out_of_budget) return false;
    if (result == Seek::skipped) continue;
    const auto size = file.file->compressed() ? file.file->decompressed_size() : file.file->state().size;
    if (known.tail_matches(*file.file)) {
      file.move_to(known);
    } else if (best == nullptr && size && *size < known.read && missing->path != file.path) {
      file.skip_to(*size);  // It was copied before the last lines came.
    } else {
      continue;
    }
    best = missing;
  }
  if (best == nullptr) return true;
  best->found = !file.file->damaged();
  file.rotated |= best->path != file.path;
  if (best->behind && file.behind) file.behind = std::min(*file.behind, *best->behind);
  file.undecided = false;
  return true;
}

// A log may be replaced by a copy of itself while it is still open, or by a trimmed version.
void CopyDetector::match_predecessors(FollowedFile& file, std::string_view head) {
  if (file.file->compressed()) return;
  std::vector<Position> earlier;
  for (const FollowedFile* const other : files_.related(file, head)) {
    const Position& known = other->position;
    if (other->home != file.path || known.read <= file.position.read) continue;
    if (known.head_matches(head) && known.tail_matches(*file.file) &&
        continues(file, known, other->unreachable && other->settled ? other->settled->modified : 0)) {
      file.move_to(known);
    } else if (other->unreachable) {
      earlier.push_back(known);
    }
  }
  if (const auto end = find_last_read(*file.file, earlier); end > file.position.read) file.skip_to(end);
  for (MissingFile* const missing : missing_.related(file, head)) {
    if (missing->path != file.path || missing->at + MissingFile::recent_for < now_) continue;
    const auto end = find_last_read(*file.file, {&missing->position, 1});
    missing->found = end > 0;
    if (end > file.position.read) file.skip_to(end);
  }
}

bool CopyDetector::match_followed(FollowedFile& file, std::string_view head, const PollBudget& budget) {
  auto all = files_.related(file, head);
  for (FollowedFile* const other : latest_) {
    if (std::ranges::count(all, other) == 0) all.push_back(other);
  }
  std::erase_if(all, [&](const FollowedFile* other) {
    // Two short archives of one log may have the same content without being copies.
    const bool short_archive =
        other->rotated && !other->unreachable && other->position.read < Position::sample;
    return other == &file || (other->undecided && !named_after(file, *other)) || short_archive ||
           may_be_another_run(file, other->path, other->home,
                              other->settled ? other->settled->modified : other->modified);
  });
  const auto size = file.file->state().size;
  for (const FollowedFile* const other : all) {
    if (file.file->compressed() || !mirrors(file, *other, head, size)) continue;
    if (size <= other->position.read) file.skip_to(size);
    return true;
  }
  keep_read_further(all, file, head);
  for (const FollowedFile* const other : all) {
    const auto result = seek(file, other->position, budget);
    if (result == Seek::out_of_budget) return false;
    if (result == Seek::skipped) continue;
    const auto whole = file.file->decompressed_size().value_or(0);
    if (other->position.tail_matches(*file.file)) {
      file.move_to(other->position);
    } else if (other->unreachable && file.position.read < whole && whole < other->position.read) {
      file.skip_to(whole);  // Its original was compressed and deleted, but is still written to.
    }
  }
  file.undecided = false;
  return true;
}

}  // namespace barkonce::logs
