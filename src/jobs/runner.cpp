#include "runner.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <cstring>
#include <system_error>

#include "barkonce/model/secrets.hpp"
#include "barkonce/system/loop.hpp"
#include "barkonce/system/processes.hpp"
#include "barkonce/system/subprocess.hpp"

namespace barkonce {

class JobRunner::JobProcess : Subprocess {
 public:
  JobProcess(JobRunner& runner, std::vector<std::string> arguments)
      : runner_(runner), arguments_(std::move(arguments)) {}

  RunResult run(std::optional<Duration> timeout) {
    Exit exit = supervise(timeout, grace_period);
    runner_.input_.end_attempt();
    if (exit.timed_out) exit.status = 124;  // timeout(1) uses the same status.
    exit.errors = std::move(stderr_);
    return {std::move(exit), std::move(stdout_)};
  }

 private:
  static constexpr std::size_t errors_kept = 64 << 10;
  static constexpr Duration grace_period = 2s;  // The time between SIGTERM and SIGKILL.

  // posix_spawn cannot be used here, because it cannot set the parent-death signal.
  void spawn(int output, int errors) override {
    const int input = runner_.input_.begin_attempt();
    pid_ = output < 0 || errors < 0 ? -1 : fork();
    if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start the job");
    if (pid_ > 0) return;

    prctl(PR_SET_PDEATHSIG, SIGKILL);  // SIGKILL is the one signal that we cannot forward.
    sigprocmask(SIG_SETMASK, &runner_.mask_before_, nullptr);
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    execvp(arguments_.front().c_str(), pointers_to(arguments_).data());
    const int error = errno;
    write_all(STDERR_FILENO,
              fmt::format("barkonce: cannot run {}: {}\n", arguments_.front(), std::strerror(error)));
    _exit(error == ENOENT ? 127 : 126);
  }

  int exit_descriptor() const override { return runner_.signals_.get(); }
  pollfd input_event() const override { return runner_.input_.next_event(); }
  void feed_input() override { runner_.input_.feed(); }
  void on_output(std::string_view bytes) override { stdout_.append(bytes); }

  void on_errors(std::string_view bytes) override {
    write_all(STDERR_FILENO, bytes);
    if (stderr_.append(bytes).size() > 2 * errors_kept) stderr_ = masked_tail(stderr_, errors_kept);
  }

  // It also reaps the orphans that this process has adopted.
  std::optional<siginfo_t> try_wait() override {
    runner_.forward_signals(pid_);
    std::optional<siginfo_t> ended;
    for (siginfo_t info{}; waitid(P_ALL, 0, &info, WEXITED | WNOHANG) == 0 && info.si_pid != 0; info = {}) {
      if (info.si_pid == pid_) ended = info;
    }
    return ended;
  }

  void terminate() override {
    for (const pid_t pid : descendants()) ::kill(pid, SIGTERM);
  }

  // The next attempt must not start while this one still runs.
  void kill() override {
    do {
      kill_processes(descendants);
    } while (!wait_until(steady_time() + grace_period));
  }

  // This process is a subreaper, so everything that a job starts remains its descendant.
  static std::set<pid_t> descendants() {
    std::set<pid_t> tree{getpid()};
    add_descendants(tree, all_processes());
    tree.erase(getpid());
    return tree;
  }

  JobRunner& runner_;
  std::vector<std::string> arguments_;
  pid_t pid_ = 0;
  Spool stdout_;
  std::string stderr_;
};

JobRunner::JobRunner(bool may_repeat) : input_(may_repeat) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t taken;
  sigemptyset(&taken);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE}) {
    if (!is_ignored(signal)) sigaddset(&taken, signal);  // A signal that nohup ignores stays ignored.
  }
  sigprocmask(SIG_BLOCK, &taken, &mask_before_);
  signals_ = Descriptor(signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC));
}

JobRunner::~JobRunner() {
  forward_signals(0);
  sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
}

void JobRunner::forward_signals(pid_t child) {
  for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) > 0;) {
    const int signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD || signal == SIGPIPE) continue;
    if (signal != SIGUSR1 && signal != SIGUSR2) stop_signal_ = signal;
    // The terminal already sends its signals to the whole process group.
    if (child != 0 && info.ssi_code != SI_KERNEL) kill(child, signal);
  }
}

void JobRunner::sleep(Duration duration) {
  const Duration end = steady_time() + duration;
  for (Duration left = duration; stop_signal_ == 0 && left > 0ms; left = end - steady_time()) {
    pollfd signal{signals_.get(), POLLIN};
    poll(&signal, 1, static_cast<int>(std::min<Duration>(left, 1h).count()));
    forward_signals(0);
  }
}

JobRunner::RunResult JobRunner::run(std::vector<std::string> arguments, std::optional<Duration> timeout) {
  return JobProcess(*this, std::move(arguments)).run(timeout);
}

}  // namespace barkonce
