#include "file.hpp"

#include <fcntl.h>
#include <zlib.h>

#include <algorithm>
#include <system_error>

namespace barkonce::logs {
namespace {

FileState state_from(const struct stat& status) {
  return {{status.st_dev, status.st_ino},
          static_cast<std::uint64_t>(status.st_size),
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
          status.st_mode,
          status.st_nlink == 0};
}

}  // namespace

std::optional<FileState> state_of(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? std::optional(state_from(status)) : std::nullopt;
}

std::optional<File> File::open(const std::string& path) {
  File file;
  file.descriptor_ = Descriptor(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY));
  if (!file.descriptor_) return std::nullopt;
  file.pipe_ = S_ISFIFO(file.state().mode);
  if (path.ends_with(".gz") && !file.pipe_) {
    file.gzip_.reset(gzopen(path.c_str(), "rbe"), gzclose);
    if (!file.gzip_) return std::nullopt;
  }
  return file;
}

FileState File::state() const {
  struct stat status {};
  ::fstat(descriptor_.get(), &status);
  return state_from(status);
}

std::size_t File::read(std::uint64_t offset, char* into, std::size_t size) const {
  if (gzip_) {
    // One that is damaged or still being written ends early.
    if (gzseek(gzip_.get(), static_cast<z_off_t>(offset), SEEK_SET) < 0) return 0;
    return std::max(0, gzread(gzip_.get(), into, size));
  }
  const auto count = pipe_ ? ::read(descriptor_.get(), into, size)
                           : ::pread(descriptor_.get(), into, size, static_cast<off_t>(offset));
  if (count < 0 && errno != EAGAIN && errno != EINTR) throw std::system_error(errno, std::generic_category());
  return std::max<ssize_t>(0, count);
}

std::string File::bytes(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  bytes.resize(read(offset, bytes.data(), size));
  return bytes;
}

}  // namespace barkonce::logs
