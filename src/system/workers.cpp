#include "workers.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "barkonce/system/shortage.hpp"

namespace barkonce {

sigset_t block_all_signals() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  return before;
}

// One thread is always idle while work is queued, so a burst of quick tasks needs few threads and a task that
// hangs delays no other.
struct Workers::Pool : std::enable_shared_from_this<Pool> {
  std::mutex mutex;
  std::condition_variable work_queued;
  std::condition_variable thread_ended;
  std::deque<Task> queue;
  int threads = 0;
  int idle = 0;
  int max_idle = 4;
  bool closing = false;

  void wake_or_start_thread() {
    if (idle > 0) return work_queued.notify_one();
    try {
      std::thread(&Pool::serve, shared_from_this()).detach();
      ++threads;
      ++idle;
    } catch (const std::system_error& error) {
      // The work waits for a thread that exists. Idle threads count against the limit, so fewer stay.
      note_shortage("cannot start a thread: " + error.code().message());
      max_idle = 1;
    }
  }

  void serve() {
    block_all_signals();
    std::unique_lock lock(mutex);
    while (idle <= max_idle || !queue.empty()) {
      work_queued.wait(lock, [&] { return closing || !queue.empty(); });
      if (closing) break;
      Task work = std::move(queue.front());
      queue.pop_front();
      --idle;
      if (!queue.empty()) wake_or_start_thread();
      lock.unlock();
      std::exchange(work, nullptr)();
      lock.lock();
      ++idle;
    }
    --idle;
    --threads;
    thread_ended.notify_one();
  }
};

Workers::Workers() : pool_(std::make_shared<Pool>()) {}

Workers::~Workers() {
  std::unique_lock lock(pool_->mutex);
  pool_->closing = true;
  pool_->work_queued.notify_all();
  pool_->thread_ended.wait_for(lock, 1s, [&] { return pool_->threads == 0; });
}

void Workers::run(Task work) {
  std::unique_lock lock(pool_->mutex);
  pool_->wake_or_start_thread();
  if (pool_->threads > 0) return pool_->queue.push_back(std::move(work));
  lock.unlock();
  work();  // With no thread at all, blocking the caller is better than doing nothing.
}

}  // namespace barkonce
