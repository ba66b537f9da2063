#include "barkonce/jobs/spool.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <filesystem>
#include <system_error>
#include <utility>

#include "barkonce/system/streams.hpp"

namespace barkonce {
namespace {

constexpr std::size_t memory_limit = 8 << 20;

Descriptor temporary_file() {
  std::error_code no_folder;
  std::string name = std::filesystem::temp_directory_path(no_folder) / "barkonce-XXXXXX";
  Descriptor file(no_folder ? -1 : mkostemp(name.data(), O_CLOEXEC));
  if (file) unlink(name.c_str());
  return file;
}

}  // namespace

void Spool::append(std::string_view bytes) {
  memory_.append(bytes);
  if (size() <= memory_limit || disk_failed_) return;
  if (!file_) file_ = temporary_file();
  if (file_ && write_all(file_.get(), memory_)) {
    file_size_ += std::exchange(memory_, {}).size();
    return;
  }
  // A full /tmp must not fail the job, so everything moves back into memory.
  if (file_size_ > 0) memory_.insert(0, view());
  disk_failed_ = true;
  file_size_ = 0;
  mapping_.reset();
  file_ = {};
}

std::string_view Spool::view() {
  if (file_size_ == 0) return memory_;
  if (std::exchange(mapped_size_, file_size_) != file_size_) {
    void* address = mmap(nullptr, file_size_, PROT_READ, MAP_PRIVATE, file_.get(), 0);
    if (address == MAP_FAILED)  // NOLINT(performance-no-int-to-ptr): the system's own constant.
      throw std::system_error(errno, std::generic_category(), "cannot read the job's data back");
    mapping_.reset(static_cast<char*>(address), [size = file_size_](char* start) { munmap(start, size); });
  }
  return {mapping_.get(), file_size_};
}

}  // namespace barkonce
