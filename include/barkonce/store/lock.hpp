#pragma once

#include <cstdint>
#include <filesystem>

#include "barkonce/system/descriptor.hpp"

namespace barkonce {

// A file next to the database itself, by whatever link that was named.
std::filesystem::path beside(const std::string& database, const char* suffix);

// A lock on one byte of the file beside a database. It ends with its process, however that ends.
class Lock {
 public:
  static constexpr std::int64_t owner = 0;   // Whoever has the state in memory.
  static constexpr std::int64_t daemon = 1;  // Held from before a daemon waits to become the owner.
  static constexpr std::int64_t first_free_byte = 2;

  Lock(const std::string& database, std::int64_t byte);  // Throws StoreError.
  bool try_take();
  void take();

 private:
  bool set(int command);

  Descriptor file_;
  std::int64_t byte_;
};

}  // namespace barkonce
