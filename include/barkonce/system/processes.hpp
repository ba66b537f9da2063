#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

// The processes of this machine, as /proc shows them. Reading /proc may block.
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
void add_descendants(std::set<pid_t>& tree, const std::vector<Process>& among);  // Zombies are left out.

// Sends SIGKILL to the processes that `list` returns. It repeats this a few times, because a process may fork
// between being listed and being killed.
void kill_processes(const std::function<std::set<pid_t>()>& list);

bool is_ignored(int signal);  // Whether this process ignores the signal.

}  // namespace barkonce
