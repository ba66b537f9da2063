#include "file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <system_error>

#include "barkonce/detect/decoder.hpp"
#include "barkonce/detect/packing.hpp"
#include "decompressor.hpp"

namespace barkonce::logs {
namespace {

FileState state_from(const struct stat& status) {
  const auto nanoseconds = [](const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; };
  return {{status.st_dev, status.st_ino},
          static_cast<std::uint64_t>(status.st_size),
          nanoseconds(status.st_mtim),
          nanoseconds(status.st_ctim),
          status.st_mode};
}

std::size_t count_read(ssize_t result) {
  if (result < 0 && errno != EAGAIN && errno != EINTR)
    throw std::system_error(errno, std::generic_category());
  return std::max<ssize_t>(0, result);
}

}  // namespace

// A compressed file can only be read forwards. This class caches its first bytes and the latest ones, and
// restarts from the beginning for any others.
class File::DecompressedCache {
 public:
  explicit DecompressedCache(int descriptor) : descriptor_(descriptor) {}

  std::optional<std::uint64_t> size;
  bool damaged = false;

  // Decompresses one more block towards this range. Returns false if no more is needed or left.
  bool advance(std::uint64_t from, std::uint64_t to) {
    if (!decompressor_ || from < start_) restart();
    if (start_ + latest_.size() >= std::min(to, size.value_or(to))) return false;
    if (latest_.size() > 2 * kept) {
      start_ += latest_.size() - kept;
      latest_.erase(0, latest_.size() - kept);
    }
    std::array<char, first_bytes> piece;
    const auto count = decompressor_->read(piece.data(), piece.size());
    latest_.append(piece.data(), count);
    if (first_.empty()) first_ = latest_;
    if (count == piece.size()) return true;
    size = start_ + latest_.size();
    damaged = decompressor_->damaged();
    return false;
  }

  std::size_t read(std::uint64_t offset, char* into, std::size_t wanted) {
    if (offset + wanted <= first_.size()) return first_.copy(into, wanted, offset);
    for (bool more = true; more;) more = advance(offset, offset + wanted);
    return latest_.copy(into, wanted, std::min<std::uint64_t>(offset - start_, latest_.size()));
  }

 private:
  static constexpr std::size_t kept = longest_line + (512 << 10);

  void restart() {
    latest_.clear();
    start_ = 0;
    decompressor_.emplace(
        [descriptor = descriptor_, offset = off_t{0}](char* into, std::size_t wanted) mutable {
          const auto count = count_read(::pread(descriptor, into, wanted, offset));
          offset += static_cast<off_t>(count);
          return count;
        });
  }

  int descriptor_;
  std::optional<Decompressor> decompressor_;
  std::string first_;
  std::string latest_;
  std::uint64_t start_ = 0;  // The offset of `latest_`.
};

std::optional<FileState> state_of(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? std::optional(state_from(status)) : std::nullopt;
}

std::optional<File> File::open(const std::string& path) {
  File file;
  file.descriptor_ = Descriptor(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY));
  if (!file.descriptor_) return std::nullopt;
  file.pipe_ = S_ISFIFO(file.state().mode);
  if (file.pipe_) return file;
  std::array<char, compression_magic_size> mark{};
  const auto count = ::pread(file.descriptor_.get(), mark.data(), mark.size(), 0);
  if (has_compressed_suffix(path) ||
      (count > 0 && has_compression_magic({mark.data(), static_cast<std::size_t>(count)})))
    file.decompressed_ = std::make_shared<DecompressedCache>(file.descriptor_.get());
  return file;
}

FileState File::state() const {
  struct stat status {};
  ::fstat(descriptor_.get(), &status);
  return state_from(status);
}

std::string File::current_path() const {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor_.get()), ignored);
}

std::size_t File::read(std::uint64_t offset, char* into, std::size_t size) const {
  if (decompressed_) return decompressed_->read(offset, into, size);
  return count_read(pipe_ ? ::read(descriptor_.get(), into, size)
                          : ::pread(descriptor_.get(), into, size, static_cast<off_t>(offset)));
}

std::string File::bytes(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  if (size > 0) bytes.resize(read(offset, bytes.data(), size));
  return bytes;
}

bool File::seek(std::uint64_t offset, const PollBudget& budget) const {
  while (decompressed_ && decompressed_->advance(offset - std::min(offset, longest_line + 4096), offset)) {
    if (budget.exhausted()) return false;
  }
  return true;
}

std::optional<std::uint64_t> File::decompressed_size() const {
  return decompressed_ ? decompressed_->size : std::nullopt;
}

bool File::damaged() const { return decompressed_ && decompressed_->damaged; }

}  // namespace barkonce::logs
