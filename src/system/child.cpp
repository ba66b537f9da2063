#include "child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "barkonce/model/digest.hpp"
#include "barkonce/system/loop.hpp"
#include "barkonce/system/processes.hpp"
#include "barkonce/system/read_file.hpp"
#include "barkonce/system/shortage.hpp"
#include "barkonce/system/streams.hpp"

namespace barkonce {
namespace {

constexpr std::size_t kept_at_each_end = 32 << 10;
constexpr std::size_t longest_word = 1000;
constexpr Duration time_to_clean_up = 200ms;  // Between SIGTERM and SIGKILL.
constexpr Duration glance = 10ms;

// Keeps the beginning and the end of a stream.
class Capture : public Pipe {
 public:
  bool read_some() {
    std::array<char, 64 << 10> block;
    const auto count = read(reader.get(), block.data(), block.size());
    if (count == 0) reader = {};
    if (count <= 0) return false;
    text_.append(block.data(), count);
    if (text_.size() > 2 * kept_at_each_end) {
      text_.erase(kept_at_each_end, text_.size() - 2 * kept_at_each_end);
      cut_ = true;
    }
    return true;
  }

  // Takes what the pipe holds now, without waiting for a background process to close it.
  std::string finish() {
    for (int blocks = 0; blocks < 16 && read_some();) ++blocks;
    if (!cut_) return std::move(text_);
    // Half a word may be half a secret, which nothing would recognise.
    const auto before = text_.find_last_of(" \n", kept_at_each_end - 1) + 1;
    const auto after = text_.find_first_of(" \n", kept_at_each_end);
    const auto from = std::max(before, kept_at_each_end - longest_word);
    text_.replace(from, std::min(after, kept_at_each_end + longest_word) - from, "\n…\n");
    return std::move(text_);
  }

 private:
  std::string text_;
  bool cut_ = false;
};

void feed(Descriptor& pipe, std::string_view& rest) {
  const auto count = write(pipe.get(), rest.data(), rest.size());
  if (count > 0) rest.remove_prefix(count);
  if (rest.empty() || (count < 0 && errno != EAGAIN && errno != EINTR)) pipe = {};
}

std::vector<std::string> environment_with(const Pairs& added) {
  // What a supervisor says to barkonce is not meant for its children.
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

Child::Child(Command command) : command_(std::move(command)) {
  static const std::string process = random_hex(8);
  static std::uint64_t runs = 0;
  command_.environment.emplace_back("BARKONCE_RUN", fmt::format("{}-{}", process, ++runs));
  mark_ = "BARKONCE_RUN=" + command_.environment.back().second + '\0';
}

int Child::spawn(int input, int output, int errors) {
  if (command_.arguments.empty()) return EINVAL;
  if (std::min({input, output, errors}) < 0) return EMFILE;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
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
  if (error != 0) return error;

  const std::scoped_lock lock(mutex_);
  pid_ = pid;
  if (abandoned_) kill_family({});
  return 0;
}

Exit Child::run() {
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  const Duration deadline = steady_time() + command_.timeout;
  Pipe input;
  Capture output;
  Capture errors;
  if (const int error = spawn(input.reader.get(), output.writer.get(), errors.writer.get())) {
    const auto program = command_.arguments.empty() ? "an empty command" : command_.arguments[0];
    return {.launch_error = fmt::format("cannot run {}: {}", program, std::strerror(error)),
            .status = 127,
            .starved = is_shortage(error)};
  }
  for (auto* theirs : {&input.reader, &output.writer, &errors.writer}) *theirs = {};
  for (auto* ours : {&input.writer, &output.reader, &errors.reader}) fcntl(ours->get(), F_SETFL, O_NONBLOCK);

  const Descriptor ending(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  std::string_view unwritten = command_.input;
  Exit exit;
  const auto attend_until = [&](Duration limit) {
    while (!has_ended(exit)) {
      const Duration left = limit - steady_time();
      if (left <= 0ms) return false;
      std::array<pollfd, 4> ready{{{input.writer.get(), POLLOUT},
                                   {output.reader.get(), POLLIN},
                                   {errors.reader.get(), POLLIN},
                                   {ending.get(), POLLIN}}};
      poll(ready.data(), ready.size(),
           static_cast<int>(std::min<Duration>(left, ending ? 1h : glance).count()));
      if (ready[0].revents != 0) feed(input.writer, unwritten);
      if (ready[1].revents != 0) output.read_some();
      if (ready[2].revents != 0) errors.read_some();
    }
    return true;
  };

  if (!attend_until(deadline)) {
    auto members = family({});  // Now, while parents still lead to their children.
    kill(-pid_, SIGTERM);       // sudo passes this on to what we may not kill ourselves.
    attend_until(steady_time() + time_to_clean_up);
    kill_family(std::move(members));
    exit = {.timed_out = true, .status = 128 + SIGKILL, .signal = SIGKILL};
  }
  exit.output = output.finish();
  exit.errors = errors.finish();
  const std::scoped_lock lock(mutex_);
  finished_ = true;
  return exit;
}

// Leaves it unreaped, so that its number cannot pass to another process yet.
bool Child::has_ended(Exit& exit) const {
  siginfo_t info{};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0) return false;
  exit.signal = info.si_code == CLD_EXITED ? 0 : info.si_status;
  exit.status = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
  return true;
}

void Child::reap() const {
  while (pid_ != 0 && waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
}

void Child::abandon() {
  const std::scoped_lock lock(mutex_);
  abandoned_ = true;
  if (pid_ != 0 && !finished_) kill_family({});
}

// The living processes that are in its group, bear its mark, are `known`, or descend from one of those.
std::set<pid_t> Child::family(const std::set<pid_t>& known) const {
  const auto first = find_process(pid_);
  if (!first) return {};
  auto younger = all_processes();
  std::erase_if(younger,
                [&](const Process& other) { return other.zombie || other.started < first->started; });
  std::set<pid_t> members;
  for (const auto& process : younger) {
    const auto marked = [&] {
      const auto environment = read_file(fmt::format("/proc/{}/environ", process.pid));
      return environment && environment->find(mark_) != std::string::npos;
    };
    if (process.group == pid_ || known.contains(process.pid) || marked()) members.insert(process.pid);
  }
  add_descendants(members, younger);
  return members;
}

void Child::kill_family(std::set<pid_t> members) const {
  // Several rounds, since a member may fork between being listed and being killed.
  for (int round = 0; round < 5; ++round) {
    members = family(members);
    kill(-pid_, SIGKILL);
    if (members.empty()) return;
    for (const pid_t member : members) kill(member, SIGKILL);
    poll(nullptr, 0, round);
  }
}

}  // namespace barkonce
