#pragma once

#include <memory>
#include <string>

#include "barkonce/system/descriptor.hpp"

namespace barkonce {

// Bytes of any amount, kept for later: in memory, and past a few megabytes in a file without a name.
class Spool {
 public:
  void append(std::string_view bytes);  // Throws std::system_error.
  std::string_view view();              // Valid until the next call.
  std::size_t size() const { return size_; }

 private:
  std::string memory_;
  Descriptor file_;
  std::size_t size_ = 0;
  std::shared_ptr<char> mapping_;
  std::size_t mapped_ = 0;
};

}  // namespace barkonce
