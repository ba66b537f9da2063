#include "barkonce/store/spare.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <array>

#include "barkonce/model/crypto.hpp"
#include "barkonce/store/lock.hpp"

namespace barkonce {
namespace {

constexpr std::array spare_roots{"/dev/shm", "/tmp"};
constexpr std::uintmax_t least_room = 1 << 20;

// Root acts for the owner of the database's folder, so that a command under sudo finds the service's spare.
std::optional<std::string> spare_of(const std::string& database, bool create) {
  const std::filesystem::path real = beside(database, "");
  struct stat status {};
  const bool for_owner = geteuid() == 0 && stat(real.parent_path().c_str(), &status) == 0;
  const uid_t user = for_owner ? status.st_uid : geteuid();
  for (const char* root : spare_roots) {
    const auto folder = fmt::format("{}/barkonce-{}-{}", root, user, hex(sha256(real.string()).substr(0, 8)));
    if (std::error_code absent; create && std::filesystem::space(root, absent).available < least_room)
      continue;
    if (create && mkdir(folder.c_str(), S_IRWXU) == 0 && lchown(folder.c_str(), user, -1) != 0) continue;
    // Anyone could have made a folder or a link of this name.
    if (lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == user &&
        (status.st_mode & (S_IRWXG | S_IRWXO)) == 0) {
      return folder + "/state.db";
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_spare(const std::string& database) { return spare_of(database, false); }

std::optional<std::string> make_spare(const std::string& database) {
  const auto found = find_spare(database);
  return found ? found : spare_of(database, true);
}

bool has_spare(const std::string& database) {
  const auto spare = find_spare(database);
  return spare && access(spare->c_str(), F_OK) == 0;
}

}  // namespace barkonce
