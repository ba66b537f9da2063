#pragma once

#include <memory>
#include <string>

#include "barkonce/system/descriptor.hpp"

namespace barkonce {

// Bytes of any amount, kept for later: in memory, and past a few megabytes in a file, if there is room.
class Spool {
 public:
  void append(std::string_view bytes);
  std::string_view view();  // Valid until the next call.
  std::size_t size() const { return filed_ + memory_.size(); }

 private:
  std::string memory_;
  Descriptor file_;
  std::size_t filed_ = 0;
  bool no_room_ = false;
  std::shared_ptr<char> mapping_;
  std::size_t mapped_ = 0;
};

}  // namespace barkonce
