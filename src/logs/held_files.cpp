#include "held_files.hpp"

namespace barkonce::logs {

bool HeldFiles::reserve(Followed& file) {
  constexpr std::size_t most = 128;
  if (held_.contains(&file)) return true;
  auto permit = held_.size() < most ? ask_for(Use::held_file) : nullptr;
  return permit && held_.emplace(&file, std::move(permit)).second;
}

void HeldFiles::keep_or_close(Followed& file) {
  if (!file.file || file.file->packed()) return close(file);
  // A pipe that is closed loses what it holds.
  if (file.piped || reserve(file)) return;
  Followed* idlest = &file;
  for (const auto& [other, permit] : held_) {
    if (!other->astray && !other->piped && !other->behind && other->active < idlest->active) idlest = other;
  }
  if (auto place = held_.extract(idlest)) held_.emplace(&file, std::move(place.mapped()));
  idlest->close();
}

void HeldFiles::close(Followed& file) {
  file.close();
  held_.erase(&file);
}

}  // namespace barkonce::logs
