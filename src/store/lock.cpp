#include "barkonce/store/lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "barkonce/retry/backoff.hpp"
#include "barkonce/store/private_file.hpp"
#include "barkonce/store/spare.hpp"

namespace barkonce {
namespace {

namespace fs = std::filesystem;

Descriptor open_lock_file(const std::string& database, int access) {
  const fs::path path = beside(database, ".lock");
  create_private_file(path);
  return Descriptor(::open(path.c_str(), access | O_NOFOLLOW | O_CLOEXEC));
}

// With F_OFD_GETLK it only asks, which needs no right to write.
bool is_locked_by_another(const Descriptor& file, int command, std::int64_t byte) {
  struct flock range {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1
  };
  if (fcntl(file.get(), command, &range) != 0) return errno == EAGAIN || errno == EACCES;
  return command == F_OFD_GETLK && range.l_type != F_UNLCK;
}

bool is_open_as(const Descriptor& file, const fs::path& path) {
  struct stat opened {};
  struct stat named {};
  return fstat(file.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

}  // namespace

fs::path beside(const std::string& database, const char* suffix) {
  std::error_code unresolved;
  const fs::path real = fs::weakly_canonical(database, unresolved);
  return (unresolved ? database : real.string()) + suffix;
}

bool is_another_users(const std::string& database) {
  struct stat status {};
  fs::path path = fs::absolute(beside(database, ".lock"));
  while (stat(path.c_str(), &status) != 0 && path.has_relative_path()) path = path.parent_path();
  return geteuid() != 0 && status.st_uid != geteuid() && access(path.c_str(), W_OK) != 0;
}

bool Lock::try_take() {
  std::vector<Descriptor> files;
  files.push_back(open_lock_file(database_, O_RDWR));
  if (!files.front() && is_locked_by_another(open_lock_file(database_, O_RDONLY), F_OFD_GETLK, byte_))
    return false;
  // A process that began while the disk was read-only holds only the spare's lock.
  if (const auto spare = files.front() ? find_spare(database_) : make_spare(database_))
    files.push_back(open_lock_file(*spare, O_RDWR));
  const auto taken = [&](const Descriptor& file) { return is_locked_by_another(file, F_OFD_SETLK, byte_); };
  if (std::ranges::any_of(files, taken)) return false;
  held_ = std::move(files);
  return true;
}

void Lock::take() {
  for (int tries = 0; !try_take(); ++tries) std::this_thread::sleep_for(doubled(1ms, tries, 50ms));
}

void Lock::renew() {
  if (is_open_as(held_.front(), beside(database_, ".lock"))) return;
  Descriptor file = open_lock_file(database_, O_RDWR);
  if (file && !is_locked_by_another(file, F_OFD_SETLK, byte_)) held_.front() = std::move(file);
}

}  // namespace barkonce
