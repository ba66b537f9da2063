#pragma once

#include <map>
#include <unordered_map>

#include "checkpoint.hpp"
#include "listing.hpp"

namespace barkonce::logs {

// Returns the `olddir` folders of a logrotate configuration and of the files that it includes. A relative one
// starts from the folder of a log.
std::set<std::string> olddirs_in(const std::string& path, int depth = 0);

// Searches for the archives of a missing log, in its folder and in the usual archive folders. It caches
// folder listings, so an instance serves only one round.
class ArchiveSearch {
 public:
  struct Result {
    bool located = false;
    std::vector<ListedFile> files;  // The archive of the log, and the archives that were rotated after it.
  };

  // Files with an older mtime have no unread lines.
  explicit ArchiveSearch(std::int64_t since) : since_(since) {}

  Result search(const MissingFile& missing);

 private:
  struct Folder {
    std::unordered_map<std::string, std::vector<std::string>> by_original;
    std::unordered_map<std::uint64_t, std::string> by_inode;
    std::vector<std::string> folders;
  };

  const Folder& listed(const std::string& folder, bool own);
  const std::vector<std::string>& candidate_folders(const std::string& folder);
  bool search_in(const std::string& folder, const std::string& log, const MissingFile& missing,
                 Result& result);

  std::int64_t since_;
  std::size_t entries_ = 0;  // The entries listed outside the logs' own folders.
  std::map<std::string, Folder> folders_;
  std::map<std::string, std::vector<std::string>> candidates_;
  std::optional<std::set<std::string>> olddirs_;
};

}  // namespace barkonce::logs
