#include "workers.hpp"

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "barkonce/system/shortage.hpp"

namespace barkonce {

// One thread is always spare while work waits, so a burst of quick tasks needs few threads and a task
// that hangs delays no other.
struct Workers::Shared : std::enable_shared_from_this<Shared> {
  std::mutex mutex;
  std::condition_variable wanted;
  std::condition_variable ended;
  std::deque<Task> waiting;
  int threads = 0;
  int spare = 0;
  int most_spare = 4;
  bool closing = false;

  void find_thread() {
    if (spare > 0) return wanted.notify_one();
    try {
      std::thread(&Shared::serve, shared_from_this()).detach();
      ++threads;
      ++spare;
    } catch (const std::system_error& error) {
      // The work waits for a thread that exists. Idle threads count against the limit, so fewer stay.
      note_shortage("cannot start a thread: " + error.code().message());
      most_spare = 1;
    }
  }

  void serve() {
    // Signals are the loop's, and would interrupt system calls here.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);

    std::unique_lock lock(mutex);
    while (spare <= most_spare || !waiting.empty()) {
      wanted.wait(lock, [&] { return closing || !waiting.empty(); });
      if (closing) break;
      Task work = std::move(waiting.front());
      waiting.pop_front();
      --spare;
      if (!waiting.empty()) find_thread();
      lock.unlock();
      std::exchange(work, nullptr)();
      lock.lock();
      ++spare;
    }
    --spare;
    --threads;
    ended.notify_one();
  }
};

Workers::Workers() : shared_(std::make_shared<Shared>()) {}

Workers::~Workers() {
  std::unique_lock lock(shared_->mutex);
  shared_->closing = true;
  shared_->wanted.notify_all();
  shared_->ended.wait_for(lock, 1s, [&] { return shared_->threads == 0; });
}

void Workers::run(Task work) {
  std::unique_lock lock(shared_->mutex);
  shared_->find_thread();
  if (shared_->threads > 0) return shared_->waiting.push_back(std::move(work));
  lock.unlock();
  work();  // With no thread at all, blocking the caller is better than doing nothing.
}

}  // namespace barkonce
