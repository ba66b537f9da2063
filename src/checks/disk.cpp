#include <fmt/format.h>
#include <mntent.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "barkonce/model/text.hpp"
#include "kinds.hpp"
#include "probe.hpp"

namespace barkonce {
namespace {

// Network mounts can hang, and images are always full, so those are watched only by name.
constexpr std::array local_types{"bcachefs", "btrfs", "exfat", "ext2", "ext3", "ext4",
                                 "f2fs",     "jfs",   "ntfs3", "vfat", "xfs",  "zfs"};

std::vector<std::string> local_mounts() {
  std::vector<std::string> folders{"/"};
  const std::unique_ptr<FILE, decltype(&endmntent)> table(setmntent("/proc/self/mounts", "re"), endmntent);
  std::set<std::string> devices;
  mntent mount{};
  std::array<char, 8192> strings{};
  while (table && getmntent_r(table.get(), &mount, strings.data(), strings.size()) != nullptr) {
    const bool local = std::ranges::count(local_types, std::string_view(mount.mnt_type)) > 0;
    // The same device comes again for each bind mount.
    if (local && devices.insert(mount.mnt_fsname).second && std::ranges::count(folders, mount.mnt_dir) == 0) {
      folders.emplace_back(mount.mnt_dir);
    }
  }
  return folders;
}

// As in `df`, the space reserved for root counts as neither used nor free.
double percent_used(double total, double free, double available) {
  const double used = total - free;
  return total > 0 && used + available > 0 ? 100 * used / (used + available) : 0;
}

class DiskCheck final : public BlockingProbe {
 public:
  explicit DiskCheck(const config::Section& section)
      : paths_(section.paths("path")),
        single_(section.type("path") == config::Section::Type::text),
        threshold_(read_percentages(section, {.warning = 90, .critical = 95, .hysteresis = 2})) {}

  bool has_instances() const override { return !single_; }

 private:
  CheckResult inspect(const Run&) override {
    CheckResult result;
    for (const auto& path : paths_.empty() ? local_mounts() : paths_) {
      struct statvfs disk {};
      if (statvfs(path.c_str(), &disk) == 0) {
        result.observations.push_back(evaluate(printable(path), disk));
      } else if (!paths_.empty() || errno != EACCES) {
        result.blind = fmt::format("cannot measure {}: {}", printable(path), std::strerror(errno));
      }
    }
    return result;
  }

  Observation evaluate(const std::string& path, const struct statvfs& disk) {
    const auto space =
        thresholds_.evaluate("space " + path, threshold_,
                             percent_used(disk.f_blocks, disk.f_bfree, disk.f_bavail), format_percentage);
    const auto inodes =
        thresholds_.evaluate("inodes " + path, threshold_,
                             percent_used(disk.f_files, disk.f_ffree, disk.f_favail), format_percentage);
    const bool of_inodes = inodes.level > space.level;
    const auto left =
        of_inodes ? counted(static_cast<std::int64_t>(disk.f_favail), "inode")
                  : format_size(static_cast<double>(disk.f_bavail) * static_cast<double>(disk.f_frsize));
    const auto summary = fmt::format("{} used on {}: {}; {} left", of_inodes ? "Inodes" : "Space", path,
                                     (of_inodes ? inodes : space).text, left);
    return observed(std::max(space.level, inodes.level),
                    {.summary = summary,
                     .headline = fmt::format("{} is running out of {}", path, of_inodes ? "inodes" : "space"),
                     .command = fmt::format("du -x{} -d2 {} | sort -h | tail", of_inodes ? " --inodes" : "h",
                                            shell_word(path)),
                     .cause = Cause{CauseClass::resource, summary}},
                    single_ ? "" : path);
  }

  std::vector<std::string> paths_;
  bool single_;
  Threshold threshold_;
};

}  // namespace

checks::CheckPtr checks::disk(const config::Section& section) { return std::make_shared<DiskCheck>(section); }

}  // namespace barkonce
