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

// Something to wait on, and what to do then. Handlers hold it weakly, so that dropping it cancels.
template <class Source>
struct Waiter {
  std::shared_ptr<Context> context;  // A handle may outlive the loop.
  Source source;
  Task task;
};

struct Borrowed : asio::posix::stream_descriptor {
  using asio::posix::stream_descriptor::stream_descriptor;
  ~Borrowed() { release(); }
  template <class Handler>
  void async_wait(Handler handler) {
    asio::posix::stream_descriptor::async_wait(wait_read, std::move(handler));
  }
};

template <class Source>
void wait(const std::shared_ptr<Waiter<Source>>& waiter, bool again) {
  waiter->source.async_wait(
      [weak = std::weak_ptr(waiter), again](const boost::system::error_code& error, auto...) {
        auto alive = weak.lock();
        if (error || !alive) return;
        // The task runs on a copy, so that it may drop its handle and close its descriptor at once.
        const Task task = alive->task;
        alive.reset();
        task();
        if (const auto still = weak.lock(); still && again) wait(still, true);
      });
}

template <class Source, class Argument>
Loop::Handle start(const std::shared_ptr<Context>& context, Argument argument, Task task, bool again) {
  const std::shared_ptr<Waiter<Source>> waiter(
      new Waiter<Source>{context, Source(*context, argument), std::move(task)});
  wait(waiter, again);
  return waiter;
}

// The way in for other threads, shut when the loop ends.
struct Gate {
  std::mutex mutex;
  asio::io_context* context = nullptr;
};

}  // namespace

Time wall_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

Duration steady_time() {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

struct Loop::Parts {
  std::shared_ptr<Context> context = std::make_shared<Context>(1);
  std::shared_ptr<Gate> gate = std::make_shared<Gate>();
  Workers workers;
  // Kept here, so that what they hold is always released on the loop's thread.
  std::list<Task> completions;
};

Loop::Loop() : parts_(std::make_unique<Parts>()) { parts_->gate->context = parts_->context.get(); }

Loop::~Loop() {
  {
    const std::scoped_lock lock(parts_->gate->mutex);
    parts_->gate->context = nullptr;
  }
  parts_->context->shutdown();  // Drops the tasks that wait, and with them any handles that they hold.
}

void Loop::run() {
  const auto keep_going = asio::make_work_guard(context());
  context().restart();
  context().run();
}

void Loop::stop() { context().stop(); }

void Loop::post(Task task) { asio::post(context(), std::move(task)); }

std::function<void(Task)> Loop::poster() {
  return [gate = parts_->gate](Task task) {
    const std::scoped_lock lock(gate->mutex);
    if (gate->context != nullptr) asio::post(*gate->context, std::move(task));
  };
}

Loop::Handle Loop::after(Duration delay, Task task) {
  return start<asio::steady_timer>(parts_->context, std::min<Duration>(delay, std::chrono::years{100}),
                                   std::move(task), false);
}

Loop::Handle Loop::when_readable(int descriptor, Task task) {
  return start<Borrowed>(parts_->context, descriptor, std::move(task), true);
}

Loop::Handle Loop::on_signal(int signal, Task task) {
  return start<asio::signal_set>(parts_->context, signal, std::move(task), true);
}

void Loop::offload(Task work, Task done) {
  auto& completions = parts_->completions;
  Task complete = [&completions, entry = completions.insert(completions.end(), std::move(done))] {
    const Task task = std::move(*entry);
    completions.erase(entry);
    task();
  };
  parts_->workers.run([work = std::move(work), complete = std::move(complete), post = poster()]() mutable {
    std::exchange(work, nullptr)();
    post(std::move(complete));
  });
}

asio::io_context& Loop::context() { return *parts_->context; }

}  // namespace barkonce
