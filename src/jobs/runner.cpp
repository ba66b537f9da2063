#include "runner.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <cstring>
#include <set>
#include <system_error>

#include "barkonce/model/secrets.hpp"
#include "barkonce/system/loop.hpp"
#include "barkonce/system/processes.hpp"

namespace barkonce {
namespace {

constexpr std::size_t errors_kept = 64 << 10;
constexpr Duration time_to_clean_up = 2s;  // Between SIGTERM and SIGKILL.
constexpr int timed_out_status = 124;      // As timeout(1) has it.

// Orphans come to us, so nothing that a job starts can slip away. False if there was none.
bool signal_descendants(int signal) {
  std::set<pid_t> family{getpid()};
  add_descendants(family, all_processes());
  family.erase(getpid());
  for (const pid_t member : family) kill(member, signal);
  return !family.empty();
}

// What the pipe holds just now; empty if nothing.
std::string read_some(Descriptor& pipe) {
  std::array<char, 64 << 10> block;
  const auto count = read(pipe.get(), block.data(), block.size());
  if (count == 0) pipe = {};
  return {block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

bool reap(pid_t child, Exit& exit) {
  bool ended = false;
  int status = 0;
  for (pid_t each = 0; (each = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (each != child) continue;
    exit.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    exit.status = exit.signal != 0 ? 128 + exit.signal : WEXITSTATUS(status);
    ended = true;
  }
  return ended;
}

int milliseconds_until(std::optional<Duration> deadline) {
  return deadline ? static_cast<int>(std::clamp<Duration>(*deadline - steady_time(), 0ms, 1h).count()) : -1;
}

}  // namespace

Runner::Runner(bool may_repeat) : input_(may_repeat) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t taken;
  sigemptyset(&taken);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE}) {
    struct sigaction inherited {};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaddset(&taken, signal);  // What nohup ignores stays ignored.
  }
  sigprocmask(SIG_BLOCK, &taken, &mask_before_);
  signals_ = Descriptor(signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC));
}

Runner::~Runner() {
  take_signals(0);
  sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
}

void Runner::take_signals(pid_t child) {
  for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) > 0;) {
    const int signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD || signal == SIGPIPE) continue;
    if (signal != SIGUSR1 && signal != SIGUSR2) stopped_by_ = signal;
    // The terminal sends its own to the whole group.
    if (child != 0 && info.ssi_code != SI_KERNEL) kill(child, signal);
  }
}

void Runner::pause(Duration duration) {
  for (const Duration end = steady_time() + duration; stopped_by_ == 0 && steady_time() < end;
       take_signals(0)) {
    pollfd signal{signals_.get(), POLLIN};
    poll(&signal, 1, milliseconds_until(end));
  }
}

pid_t Runner::spawn(std::vector<std::string>& arguments, int output, int errors) {
  const int input = input_.begin();
  const pid_t child = fork();
  if (child < 0 || output < 0 || errors < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start the job");
  if (child > 0) return child;

  prctl(PR_SET_PDEATHSIG, SIGKILL);  // The one signal that we cannot pass on.
  sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  execvp(arguments.front().c_str(), pointers_to(arguments).data());
  const int error = errno;
  write_all(STDERR_FILENO,
            fmt::format("barkonce: cannot run {}: {}\n", arguments.front(), std::strerror(error)));
  _exit(error == ENOENT ? 127 : 126);
}

Runner::Ran Runner::run(std::vector<std::string> arguments, std::optional<Duration> timeout) {
  Pipe output;
  Pipe errors;
  const pid_t child = spawn(arguments, output.writer.get(), errors.writer.get());
  for (Pipe* pipe : {&output, &errors}) {
    pipe->writer = {};
    fcntl(pipe->reader.get(), F_SETFL, O_NONBLOCK);
  }

  Ran ran;
  const auto relay = [&] {
    ran.output.append(read_some(output.reader));
    const std::string more = read_some(errors.reader);
    write_all(STDERR_FILENO, more);
    std::string& kept = ran.exit.errors.append(more);
    if (kept.size() > 2 * errors_kept) kept = masked_tail(kept, errors_kept);
  };

  std::optional<Duration> deadline;
  if (timeout) deadline = steady_time() + *timeout;
  for (bool ended = false; !ended; relay()) {
    std::array<pollfd, 4> ready{{{signals_.get(), POLLIN},
                                 input_.awaited(),
                                 {output.reader.get(), POLLIN},
                                 {errors.reader.get(), POLLIN}}};
    poll(ready.data(), ready.size(), milliseconds_until(deadline));
    if (ready[1].revents != 0) input_.proceed();
    if (ready[0].revents != 0) {
      take_signals(child);
      ended = reap(child, ran.exit);
    }
    if (!ended && deadline && steady_time() >= *deadline) {
      signal_descendants(std::exchange(ran.exit.timed_out, true) ? SIGKILL : SIGTERM);
      deadline = steady_time() + time_to_clean_up;
    }
  }
  input_.end();
  if (ran.exit.timed_out) {
    for (int round = 0; round < 5 && signal_descendants(SIGKILL); ++round) poll(nullptr, 0, round);
    ran.exit.signal = 0;
    ran.exit.status = timed_out_status;
  }
  // A pipe can have been made to hold 1 MiB. What a background child writes later is not waited for.
  for (int blocks = 0; blocks < 16 && (output.reader || errors.reader); ++blocks) relay();
  return ran;
}

}  // namespace barkonce
