#pragma once

#include <memory>
#include <string>

#include "barkonce/system/descriptor.hpp"

namespace barkonce {

// A byte buffer of any size. Past 8 MiB it moves to a temporary file, or stays in memory if that fails.
class Spool {
 public:
  void append(std::string_view bytes);
  std::string_view view();  // The view is valid until the next call.
  std::size_t size() const { return file_size_ + memory_.size(); }

 private:
  std::string memory_;
  Descriptor file_;
  std::size_t file_size_ = 0;
  bool disk_failed_ = false;
  std::shared_ptr<char> mapping_;
  std::size_t mapped_size_ = 0;
};

}  // namespace barkonce
