#include "open_file_cache.hpp"

namespace barkonce::logs {

bool OpenFileCache::reserve(FollowedFile& file) {
  constexpr std::size_t most = 128;
  if (open_files_.contains(&file)) return true;
  auto permit = open_files_.size() < most ? acquire_permit(DescriptorUse::open_log) : nullptr;
  return permit && open_files_.emplace(&file, std::move(permit)).second;
}

void OpenFileCache::keep_or_close(FollowedFile& file) {
  if (!file.file || file.file->compressed()) return close(file);
  // A pipe that is closed loses what it holds.
  if (file.piped || reserve(file)) return;
  FollowedFile* idlest = &file;
  for (const auto& [other, permit] : open_files_) {
    if (!other->unreachable && !other->piped && !other->behind && other->active < idlest->active)
      idlest = other;
  }
  if (auto entry = open_files_.extract(idlest)) open_files_.emplace(&file, std::move(entry.mapped()));
  idlest->close();
}

void OpenFileCache::close(FollowedFile& file) {
  file.close();
  open_files_.erase(&file);
}

}  // namespace barkonce::logs
