#pragma once

#include <map>

#include "followed.hpp"
#include "quota.hpp"

namespace barkonce::logs {

// Keeps the busiest files open between polls. An open file can be read to its end wherever it goes.
class HeldFiles {
 public:
  bool reserve(Followed& file);  // False if there is no room to hold it.
  void keep_or_close(Followed& file);
  void close(Followed& file);

 private:
  std::map<Followed*, Permit> held_;
};

}  // namespace barkonce::logs
