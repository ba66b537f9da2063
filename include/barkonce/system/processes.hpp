#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

// The kernel's files under /proc. Reading them may block.
namespace barkonce {

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  std::uint64_t started = 0;   // In clock ticks since boot.
  std::uint64_t resident = 0;  // Bytes.
  bool zombie = false;
  std::string name;  // At most 15 bytes.
};

std::optional<Process> find_process(pid_t pid);
std::vector<Process> all_processes();
void add_descendants(std::set<pid_t>& family, const std::vector<Process>& among);  // The living ones.

}  // namespace barkonce
