#include "barkonce/jobs/spool.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <filesystem>
#include <system_error>
#include <utility>

#include "barkonce/system/streams.hpp"

namespace barkonce {
namespace {

constexpr std::size_t most_in_memory = 8 << 20;

[[noreturn]] void fail() {
  throw std::system_error(errno, std::generic_category(), "cannot keep the job's data in a temporary file");
}

}  // namespace

void Spool::append(std::string_view bytes) {
  size_ += bytes.size();
  memory_.append(bytes);
  if (size_ <= most_in_memory) return;
  if (!file_) {
    std::string name = std::filesystem::temp_directory_path() / "barkonce-XXXXXX";
    file_ = Descriptor(mkostemp(name.data(), O_CLOEXEC));
    if (!file_) fail();
    unlink(name.c_str());
  }
  if (!write_all(file_.get(), std::exchange(memory_, {}))) fail();
}

std::string_view Spool::view() {
  if (!file_) return memory_;
  if (std::exchange(mapped_, size_) != size_) {
    void* address = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file_.get(), 0);
    if (address == MAP_FAILED) fail();  // NOLINT(performance-no-int-to-ptr): the system's own constant.
    mapping_.reset(static_cast<char*>(address), [size = size_](char* start) { munmap(start, size); });
  }
  return {mapping_.get(), size_};
}

}  // namespace barkonce
