#include "command_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <system_error>

#include "barkonce/model/crypto.hpp"
#include "barkonce/system/processes.hpp"
#include "barkonce/system/read_file.hpp"
#include "barkonce/system/shortage.hpp"

namespace barkonce {
namespace {

constexpr std::size_t kept_at_each_end = 32 << 10;
constexpr std::size_t longest_word = 1000;
constexpr Duration grace_period = 200ms;  // The time between SIGTERM and SIGKILL.

std::vector<std::string> environment_with(const Pairs& added) {
  // The variables that systemd sets for barkonce are not meant for its children.
  std::set<std::string_view> dropped{"NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "JOURNAL_STREAM"};
  std::vector<std::string> variables;
  for (const auto& [name, value] : added) {
    dropped.insert(name);
    variables.push_back(fmt::format("{}={}", name, value));
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (!dropped.contains(variable.substr(0, variable.find('=')))) variables.emplace_back(variable);
  }
  return variables;
}

}  // namespace

void CommandProcess::Capture::append(std::string_view bytes) {
  if (text.append(bytes).size() <= 2 * kept_at_each_end) return;
  text.erase(kept_at_each_end, text.size() - 2 * kept_at_each_end);
  truncated = true;
}

std::string CommandProcess::Capture::take() {
  if (!truncated) return std::move(text);
  // The words at the cut are dropped, because half of a secret would not be recognised and masked.
  const auto before = text.find_last_of(" \n", kept_at_each_end - 1) + 1;
  const auto after = text.find_first_of(" \n", kept_at_each_end);
  const auto from = std::max(before, kept_at_each_end - longest_word);
  text.replace(from, std::min(after, kept_at_each_end + longest_word) - from, "\n…\n");
  return std::move(text);
}

CommandProcess::CommandProcess(Command command) : command_(std::move(command)), unwritten_(command_.input) {
  // If our parent left SIGCHLD ignored, the kernel would discard exit statuses.
  if (is_ignored(SIGCHLD)) std::signal(SIGCHLD, SIG_DFL);
  static const std::string process = random_hex(8);
  static std::uint64_t runs = 0;
  command_.environment.emplace_back("BARKONCE_RUN", fmt::format("{}-{}", process, ++runs));
  marker_ = "BARKONCE_RUN=" + command_.environment.back().second + '\0';
}

void CommandProcess::spawn(int output, int errors) {
  if (command_.arguments.empty()) throw std::system_error(EINVAL, std::generic_category());
  Pipe input;
  if (!input.reader || output < 0 || errors < 0) throw std::system_error(EMFILE, std::generic_category());
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input.reader.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  if (!command_.directory.empty()) posix_spawn_file_actions_addchdir_np(&files, command_.directory.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  // A session is also a process group, and has no terminal on which to stop and ask for a password.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  auto environment = environment_with(command_.environment);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, command_.arguments[0].c_str(), &files, &attributes,
                                 pointers_to(command_.arguments).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category());
  stdin_ = std::move(input.writer);
  input.reader = {};
  fcntl(stdin_.get(), F_SETFL, O_NONBLOCK);
  pidfd_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));

  const std::scoped_lock lock(mutex_);
  pid_ = pid;
  if (cancelled_) kill_tree({});
}

Exit CommandProcess::run() try {
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  Exit exit = supervise(command_.timeout, grace_period);
  if (exit.timed_out) exit = {.timed_out = true, .status = 128 + SIGKILL, .signal = SIGKILL};
  exit.output = stdout_.take();
  exit.errors = stderr_.take();
  stdin_ = {};
  pidfd_ = {};
  const std::scoped_lock lock(mutex_);
  finished_ = true;
  return exit;
} catch (const std::system_error& error) {
  const auto program = command_.arguments.empty() ? "an empty command" : command_.arguments[0];
  return {.launch_error = fmt::format("cannot run {}: {}", program, error.code().message()),
          .status = 127,
          .out_of_resources = is_shortage(error.code().value())};
}

void CommandProcess::feed_input() {
  const auto count = write(stdin_.get(), unwritten_.data(), unwritten_.size());
  if (count > 0) unwritten_.remove_prefix(count);
  if (unwritten_.empty() || (count < 0 && errno != EAGAIN && errno != EINTR)) stdin_ = {};
}

// The process is left unreaped, so that its pid cannot be reused while it may still be signalled.
std::optional<siginfo_t> CommandProcess::try_wait() {
  siginfo_t info{};
  waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT);
  return info.si_pid != 0 ? std::optional(info) : std::nullopt;
}

void CommandProcess::terminate() {
  terminated_ = process_tree({});  // The tree is listed first, while parents still lead to their children.
  ::kill(-pid_, SIGTERM);          // sudo forwards this to processes that we may not signal ourselves.
}

void CommandProcess::reap() const {
  while (pid_ != 0 && waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
}

void CommandProcess::cancel() {
  const std::scoped_lock lock(mutex_);
  cancelled_ = true;
  if (pid_ != 0 && !finished_) kill_tree({});
}

// Returns the live processes that are in its group, have its marker, are `known`, or descend from those.
std::set<pid_t> CommandProcess::process_tree(const std::set<pid_t>& known) const {
  const auto first = find_process(pid_);
  if (!first) return {};
  auto younger = all_processes();
  std::erase_if(younger,
                [&](const Process& other) { return other.zombie || other.started < first->started; });
  std::set<pid_t> members;
  for (const auto& process : younger) {
    const auto marked = [&] {
      const auto environment = read_file(fmt::format("/proc/{}/environ", process.pid));
      return environment && environment->find(marker_) != std::string::npos;
    };
    if (process.group == pid_ || known.contains(process.pid) || marked()) members.insert(process.pid);
  }
  add_descendants(members, younger);
  return members;
}

void CommandProcess::kill_tree(std::set<pid_t> members) const {
  kill_processes([&] {
    members = process_tree(members);
    ::kill(-pid_, SIGKILL);
    return members;
  });
}

}  // namespace barkonce
