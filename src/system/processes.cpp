#include "barkonce/system/processes.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "barkonce/model/text.hpp"
#include "barkonce/system/read_file.hpp"

namespace barkonce {

std::optional<Process> find_process(pid_t pid) {
  const auto stat = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  // The name is in parentheses and may hold any character; proc(5) numbers the fields after it from 3.
  const auto open = stat.find('(');
  const auto close = stat.rfind(") ");
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  const auto fields = split(std::string_view(stat).substr(close + 2), ' ');
  if (fields.size() < 22) return std::nullopt;
  const auto number = [&](int field) { return std::strtoull(fields[field - 3].data(), nullptr, 10); };
  return Process{.pid = pid,
                 .parent = static_cast<pid_t>(number(4)),
                 .group = static_cast<pid_t>(number(5)),
                 .started = number(22),
                 .resident = number(24) * getpagesize(),
                 .zombie = fields[0] == "Z" && number(20) <= 1,  // Other threads may outlive the first.
                 .name = stat.substr(open + 1, close - open - 1)};
}

std::vector<Process> all_processes() {
  std::vector<Process> processes;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; entry != end; entry.increment(error)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    if (auto process = pid > 0 ? find_process(pid) : std::nullopt) processes.push_back(std::move(*process));
  }
  return processes;
}

void add_descendants(std::set<pid_t>& tree, const std::vector<Process>& among) {
  for (std::size_t before = 0; before != tree.size();) {
    before = tree.size();
    for (const Process& process : among) {
      if (!process.zombie && tree.contains(process.parent)) tree.insert(process.pid);
    }
  }
}

void kill_processes(const std::function<std::set<pid_t>()>& list) {
  for (int round = 0; round < 5; ++round) {
    const auto pids = list();
    if (pids.empty()) return;
    for (const pid_t pid : pids) kill(pid, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(round));
  }
}

bool is_ignored(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

}  // namespace barkonce
