#pragma once

#include "barkonce/detect/block.hpp"

namespace barkonce {

// Collects the fields of one journal entry at a time, from any format. Fields that are not needed are
// ignored.
class JournalFields {
 public:
  void set(std::string_view name, std::string_view value);
  void finish(Messages& messages);  // Adds the entry, if it has a message, and starts the next.

 private:
  const std::string& get(std::string_view name) const;
  bool from_manager() const;

  std::vector<std::string> values_;
};

}  // namespace barkonce
