#include "barkonce/store/private_file.hpp"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

namespace barkonce {

void create_private_file(const std::filesystem::path& path) {
  const auto parent = path.has_parent_path() ? path.parent_path() : ".";
  std::error_code reported_by_open;
  std::filesystem::create_directories(parent, reported_by_open);
  const int folder = ::open(parent.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  const auto create = [&] { mknodat(folder, path.filename().c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0); };

  // Not chown: that could hand over a file which the folder's owner had just linked into its place.
  if (struct stat owner{}; geteuid() == 0 && fstat(folder, &owner) == 0 && owner.st_uid != 0) {
    const auto own_group = setfsgid(owner.st_gid);
    setfsuid(owner.st_uid);
    create();
    setfsuid(0);
    setfsgid(own_group);
  }
  create();
  ::close(folder);
}

}  // namespace barkonce
