#include "barkonce/system/loop.hpp"

#include "barkonce/system/asio.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <mutex>

#include "workers.hpp"

namespace barkonce {
namespace {

namespace asio = boost::asio;

struct Context : asio::io_context {
  using asio::io_context::io_context;
  using asio::io_context::shutdown;
};

// An event source and its task. Handlers hold it weakly, so that dropping it cancels the wait.
template <class Source>
struct Waiter {
  std::shared_ptr<Context> context;  // A handle may outlive the loop.
  Source source;
  Task task;
};

struct BorrowedDescriptor : asio::posix::stream_descriptor {
  using asio::posix::stream_descriptor::stream_descriptor;
  ~BorrowedDescriptor() { release(); }
  template <class Handler>
  void async_wait(Handler handler) {
    asio::posix::stream_descriptor::async_wait(wait_read, std::move(handler));
  }
};

template <class Source>
void wait(const std::shared_ptr<Waiter<Source>>& waiter, bool repeat) {
  waiter->source.async_wait(
      [weak = std::weak_ptr(waiter), repeat](const boost::system::error_code& error, auto...) {
        auto alive = weak.lock();
        if (error || !alive) return;
        // The task runs on a copy, so that it may drop its handle and close its descriptor at once.
        const Task task = alive->task;
        alive.reset();
        task();
        if (const auto still = weak.lock(); still && repeat) wait(still, true);
      });
}

template <class Source, class Argument>
Loop::Handle start(const std::shared_ptr<Context>& context, Argument argument, Task task, bool repeat) {
  const std::shared_ptr<Waiter<Source>> waiter(
      new Waiter<Source>{context, Source(*context, argument), std::move(task)});
  wait(waiter, repeat);
  return waiter;
}

// Other threads post through this. The context is null once the loop is destroyed.
struct PostTarget {
  std::mutex mutex;
  asio::io_context* context = nullptr;
};

}  // namespace

Time wall_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

Duration steady_time() {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

struct Loop::Impl {
  std::shared_ptr<Context> context = std::make_shared<Context>(1);
  std::shared_ptr<PostTarget> target = std::make_shared<PostTarget>();
  Workers workers;
  std::list<Task> completions;  // The tasks given to `thread_safe` that have not run yet.
};

Loop::Loop() : impl_(std::make_unique<Impl>()) { impl_->target->context = impl_->context.get(); }

Loop::~Loop() {
  {
    const std::scoped_lock lock(impl_->target->mutex);
    impl_->target->context = nullptr;
  }
  impl_->context->shutdown();  // Drops the tasks that wait, and with them any handles that they hold.
}

void Loop::run() {
  const auto keep_going = asio::make_work_guard(context());
  context().restart();
  context().run();
}

void Loop::stop() { context().stop(); }

void Loop::post(Task task) { asio::post(context(), std::move(task)); }

Task Loop::thread_safe(Task done) {
  auto& completions = impl_->completions;
  const auto complete = [&completions, entry = completions.insert(completions.end(), std::move(done))] {
    const Task task = std::move(*entry);
    completions.erase(entry);
    task();
  };
  return [target = impl_->target, complete] {
    const std::scoped_lock lock(target->mutex);
    if (target->context != nullptr) asio::post(*target->context, complete);
  };
}

Loop::Handle Loop::after(Duration delay, Task task) {
  return start<asio::steady_timer>(impl_->context, std::min<Duration>(delay, std::chrono::years{100}),
                                   std::move(task), false);
}

Loop::Handle Loop::when_readable(int descriptor, Task task) {
  return start<BorrowedDescriptor>(impl_->context, descriptor, std::move(task), true);
}

Loop::Handle Loop::on_signal(int signal, Task task) {
  return start<asio::signal_set>(impl_->context, signal, std::move(task), true);
}

void Loop::offload(Task work, Task done) {
  impl_->workers.run([work = std::move(work), complete = thread_safe(std::move(done))]() mutable {
    std::exchange(work, nullptr)();
    complete();
  });
}

asio::io_context& Loop::context() { return *impl_->context; }

}  // namespace barkonce
