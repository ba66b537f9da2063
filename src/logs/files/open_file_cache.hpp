#pragma once

#include <map>

#include "barkonce/system/shortage.hpp"
#include "followed_file.hpp"

namespace barkonce::logs {

// Keeps the busiest files open between polls, so that they can be read to the end after a rename or deletion.
class OpenFileCache {
 public:
  bool reserve(FollowedFile& file);  // Returns false if there is no room for it.
  void keep_or_close(FollowedFile& file);
  void close(FollowedFile& file);

 private:
  std::map<FollowedFile*, Permit> open_files_;
};

}  // namespace barkonce::logs
