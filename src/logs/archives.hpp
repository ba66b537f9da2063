#pragma once

#include <map>
#include <unordered_map>

#include "listing.hpp"
#include "tailer_memory.hpp"

namespace barkonce::logs {

// Looks for what a rotation made of a log, in its folder and in the places where archives are often kept.
// It lists each folder once, so it is good for one look at the files.
class Archives {
 public:
  struct Result {
    bool accounted_for = false;
    std::vector<Found> files;  // The log itself, and those that were rotated after it.
  };

  explicit Archives(std::int64_t since) : since_(since) {}  // Older files hold nothing unread.

  Result search(const Departed& departed);

 private:
  struct Folder {
    std::unordered_map<std::string, std::vector<std::string>> by_original;
    std::unordered_map<std::uint64_t, std::string> by_inode;
    std::vector<std::string> folders;
  };

  const Folder& listed(const std::string& folder, bool own);
  const std::vector<std::string>& places_near(const std::string& folder);
  bool search_in(const std::string& folder, const std::string& log, const Departed& departed, Result& result);

  std::int64_t since_;
  std::size_t entries_ = 0;  // Of other folders than the logs' own.
  std::map<std::string, Folder> folders_;
  std::map<std::string, std::vector<std::string>> places_;
  std::optional<std::set<std::string>> olddirs_;
};

}  // namespace barkonce::logs
