#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "barkonce/system/descriptor.hpp"

namespace barkonce {

// A file next to the database itself, by whatever link that was named.
std::filesystem::path beside(const std::string& database, const char* suffix);

// Whether the database is another user's, and this process may not write to it.
bool is_another_users(const std::string& database);

// A lock on one byte of the file beside a database. It ends with its process, however that ends. If that
// file cannot be written, the lock is taken beside the spare. If neither can be, it is always granted.
class Lock {
 public:
  static constexpr std::int64_t owner = 0;   // Whoever has the state in memory.
  static constexpr std::int64_t daemon = 1;  // Held from before a daemon waits to become the owner.
  static constexpr std::int64_t first_free_byte = 2;

  Lock(std::string database, std::int64_t byte) : database_(std::move(database)), byte_(byte) {}
  bool try_take();
  void take();
  void renew();  // Takes it again if its file has been deleted, or can be written again.

 private:
  std::string database_;
  std::int64_t byte_;
  std::vector<Descriptor> held_;
};

}  // namespace barkonce
