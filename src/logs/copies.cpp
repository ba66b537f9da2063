#include "copies.hpp"

#include <algorithm>

#include "names.hpp"
#include "sameness.hpp"

namespace barkonce::logs {
namespace {

constexpr std::size_t most_compared = 8;  // For each name, and each beginning.

bool is_spent(const Departed* departed) { return departed->found; }
bool is_spent(const Followed*) { return false; }

bool named_after(const Followed& copy, const Followed& original) {
  return (copy.home == original.path && copy.home != copy.path) ||
         std::ranges::count(possible_originals_of(copy.path), original.path) > 0;
}

// A program that prints no time writes the same bytes in each run. Then only the name or the time of the
// file shows that it is a copy.
bool may_be_another_run(const Followed& file, const std::string& path, const std::string& home,
                        std::int64_t modified) {
  const FileState state = file.file->state();
  const auto originals = possible_originals_of(file.path);
  const auto name = name_of(file.path);
  const bool named = std::ranges::count(originals, path) + std::ranges::count(originals, home) > 0 ||
                     (name != name_of(path) && name.ends_with(name_of(path)));
  return !file.rotated && !named && state.modified != modified && repeatable(*file.file, state.size);
}

// Whether a file that took the place of a log, and holds what was read of that, is a copy of it.
bool continues(const Followed& file, const Position& known, std::int64_t modified) {
  return file.file->state().modified == modified || !repeatable(*file.file, known.read);
}

// Whether `original` has the same bytes where `copy` ends.
bool mirrors(const Followed& copy, const Followed& original, std::string_view head, std::uint64_t size) {
  const bool alike = original.position.read == 0 ? named_after(copy, original)
                                                 : size < Position::sample || original.position.begins(head);
  if (!alike || original.unpacked != 0) return false;
  const auto reopened = original.file ? std::nullopt : File::open(original.path);
  const auto& file = original.file ? original.file : reopened;
  const auto last = size - std::min(size, Position::sample);
  return file && !file->pipe() && !file->packed() && file->state().id == original.id &&
         file->bytes(0, head.size()) == head &&
         file->bytes(last, size - last) == copy.file->bytes(last, size - last);
}

// In this order a packed file is unpacked only once.
template <class Known>
void keep_further_on(std::vector<Known*>& all, const Followed& file, std::string_view head) {
  std::erase_if(all, [&](const Known* known) {
    return known->position.read <= file.position.read || !known->position.begins(head);
  });
  std::ranges::stable_sort(all, {}, [](const Known* known) { return known->position.read; });
}

}  // namespace

template <class Known>
void Copies::Index<Known>::add(Known& known) {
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
std::vector<Known*> Copies::Index<Known>::related(const Followed& file, std::string_view head) {
  std::vector<Known*> all;
  const auto take = [&](auto& lists, const auto& key) {
    const auto found = lists.find(key);
    if (found == lists.end()) return;
    auto& list = found->second;
    while (!list.empty() && is_spent(list.front())) list.pop_front();
    for (std::size_t index = 0; index < std::min(list.size(), most_compared); ++index) {
      if (!is_spent(list[index]) && std::ranges::count(all, list[index]) == 0) all.push_back(list[index]);
    }
  };
  take(by_path, file.home);
  for (const auto& original : possible_originals_of(file.path)) take(by_path, original);
  for (auto& [size, lists] : by_head) {
    if (size <= head.size()) take(lists, checksum(head.substr(0, size)));
  }
  return all;
}

Copies::Copies(TailerMemory& memory, Time now) : now_(now) {
  for (Departed& departed : memory.departed) {
    if (departed.position.read > 0) departed_.add(departed);
  }
  std::vector<Followed*> files;
  for (Followed& file : memory.files) {
    files.push_back(&file);
  }
  std::ranges::stable_sort(files, {}, &Followed::active);
  for (Followed* const file : files) add(*file);
}

void Copies::add(Followed& file) {
  files_.add(file);
  std::erase(latest_, &file);
  latest_.push_front(&file);
  if (latest_.size() > most_compared) latest_.pop_back();
}

bool Copies::decide(Followed& file, const Slice& slice) {
  const auto head = file.file->bytes(0, Position::sample);
  if (!follow_departed(file, head, slice)) return false;
  if (file.successor && file.position.read == 0) follow_predecessors(file, head);
  if (file.successor || file.file->state().size <= file.position.backlog) file.undecided = false;
  if (file.undecided && !follow_others(file, head, slice)) return false;
  compared_.clear();
  return true;
}

Copies::Reached Copies::reach(const Followed& file, const Position& known, const Slice& slice) {
  if (known.read <= file.position.read || compared_.contains(&known)) return Reached::before;
  if (!file.file->reach(known.read, slice)) return Reached::not_yet;
  compared_.insert(&known);
  return Reached::now;
}

bool Copies::follow_departed(Followed& file, std::string_view head, const Slice& slice) {
  auto all = departed_.related(file, head);
  std::erase_if(all, [&](const Departed* one) {
    // What takes the place of a log is new, even if it begins with the same few words.
    if (file.successor) {
      const bool grown =
          one->position.read >= Position::sample && file.file->state().size > one->position.read;
      if (one->path != file.path || !(grown || continues(file, one->position, one->modified))) return true;
    } else if (one->path != file.path && named_alike(one->path, file.path) &&
               may_be_another_run(file, one->path, one->home, one->modified)) {
      return true;
    }
    // Only packing comes long after a rotation.
    return one->at + Departed::recent_for < now_ && !file.file->packed() && one->id != file.id;
  });
  keep_further_on(all, file, head);
  // A file's own predecessor is a likelier original than another log that begins with the same words.
  const auto originals = possible_originals_of(file.path);
  const auto akin = [&](const Departed* one) {
    return one->home == file.home || std::ranges::count(originals, one->home) > 0;
  };
  if (std::ranges::any_of(all, akin)) std::erase_if(all, std::not_fn(akin));

  Departed* best = nullptr;
  for (Departed* const departed : all) {
    const Position& known = departed->position;
    const auto reached = reach(file, known, slice);
    if (reached == Reached::not_yet) return false;
    if (reached == Reached::before) continue;
    const auto size = file.file->packed() ? file.file->unpacked_size() : file.file->state().size;
    if (known.ends_in(*file.file)) {
      file.move_to(known);
    } else if (best == nullptr && size && *size < known.read && departed->path != file.path) {
      file.skip_to(*size);  // It was copied before the last lines came.
    } else {
      continue;
    }
    best = departed;
  }
  if (best == nullptr) return true;
  best->found = !file.file->damaged();
  file.rotated |= best->path != file.path;
  if (best->behind && file.behind) file.behind = std::min(*file.behind, *best->behind);
  file.undecided = false;
  return true;
}

// A log may be replaced by a copy of itself while it is still open, or by a trimmed version.
void Copies::follow_predecessors(Followed& file, std::string_view head) {
  if (file.file->packed()) return;
  std::vector<Position> earlier;
  for (const Followed* const other : files_.related(file, head)) {
    const Position& known = other->position;
    if (other->home != file.path || known.read <= file.position.read) continue;
    if (known.begins(head) && known.ends_in(*file.file) &&
        continues(file, known, other->astray && other->settled ? other->settled->modified : 0)) {
      file.move_to(known);
    } else if (other->astray) {
      earlier.push_back(known);
    }
  }
  if (const auto end = find_last_read(*file.file, earlier); end > file.position.read) file.skip_to(end);
  for (Departed* const departed : departed_.related(file, head)) {
    if (departed->path != file.path || departed->at + Departed::recent_for < now_) continue;
    const auto end = find_last_read(*file.file, {&departed->position, 1});
    departed->found = end > 0;
    if (end > file.position.read) file.skip_to(end);
  }
}

bool Copies::follow_others(Followed& file, std::string_view head, const Slice& slice) {
  auto all = files_.related(file, head);
  for (Followed* const other : latest_) {
    if (std::ranges::count(all, other) == 0) all.push_back(other);
  }
  std::erase_if(all, [&](const Followed* other) {
    // Two short archives of one log may well say the same.
    const bool twin = other->rotated && !other->astray && other->position.read < Position::sample;
    return other == &file || (other->undecided && !named_after(file, *other)) || twin ||
           may_be_another_run(file, other->path, other->home,
                              other->settled ? other->settled->modified : other->modified);
  });
  const auto size = file.file->state().size;
  for (const Followed* const other : all) {
    if (file.file->packed() || !mirrors(file, *other, head, size)) continue;
    if (size <= other->position.read) file.skip_to(size);
    return true;
  }
  keep_further_on(all, file, head);
  for (const Followed* const other : all) {
    const auto reached = reach(file, other->position, slice);
    if (reached == Reached::not_yet) return false;
    if (reached == Reached::before) continue;
    if (other->position.ends_in(*file.file)) {
      file.move_to(other->position);
    } else if (const auto whole = file.file->unpacked_size();
               other->astray && whole && *whole<other->position.read&& * whole> file.position.read) {
      file.skip_to(*whole);  // Its original was packed and deleted, but is still written to.
    }
  }
  file.undecided = false;
  return true;
}

}  // namespace barkonce::logs
