#pragma once

#include "barkonce/detect/block.hpp"

namespace barkonce {

// The fields of one journal entry, in whichever form they come.
class JournalFields {
 public:
  void set(std::string_view name, std::string_view value);
  void finish(Messages& messages);  // Adds the entry, if it has a message, and starts the next.

 private:
  std::vector<std::string> values_;
};

}  // namespace barkonce
