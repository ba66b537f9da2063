#include "barkonce/store/lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cstring>

#include "barkonce/store/database.hpp"
#include "barkonce/store/private_file.hpp"

namespace barkonce {

namespace fs = std::filesystem;

fs::path beside(const std::string& database, const char* suffix) {
  std::error_code unresolved;
  const fs::path real = fs::weakly_canonical(database, unresolved);
  return (unresolved ? database : real.string()) + suffix;
}

Lock::Lock(const std::string& database, std::int64_t byte) : byte_(byte) {
  const fs::path path = beside(database, ".lock");
  create_private_file(path);
  file_ = Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file_) throw StoreError(fmt::format("cannot open {}: {}", path.string(), std::strerror(errno)));
}

bool Lock::set(int command) {
  struct flock range {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte_, .l_len = 1
  };
  if (TEMP_FAILURE_RETRY(fcntl(file_.get(), command, &range)) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  throw StoreError(fmt::format("cannot lock the database: {}", std::strerror(errno)));
}

bool Lock::try_take() { return set(F_OFD_SETLK); }

void Lock::take() { set(F_OFD_SETLKW); }

}  // namespace barkonce
