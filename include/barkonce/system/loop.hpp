#pragma once

#include <functional>
#include <memory>

#include "barkonce/model/time.hpp"

namespace boost::asio {
class io_context;
}

namespace barkonce {

Time wall_time();
Duration steady_time();  // The time since an arbitrary fixed moment. It never jumps.

using Task = std::function<void()>;

// The one event loop. Callbacks run on its thread, and nothing on that thread may block.
class Loop {
 public:
  // Dropping a handle cancels its timer or watch. That is safe inside its own callback.
  using Handle = std::shared_ptr<void>;

  Loop();
  ~Loop();

  void run();  // Returns after `stop`.
  void stop();

  void post(Task task);

  // Returns a function that any thread may call once, even after the loop is gone, to run `done` on the loop.
  // `done` stays with the loop, so that what it owns is never released on another thread.
  Task thread_safe(Task done);
  template <class Result>
  std::function<void(Result)> thread_safe(std::function<void(Result)> done) {
    const auto slot = std::make_shared<Result>();
    const Task resume = thread_safe([slot, done = std::move(done)] { done(std::move(*slot)); });
    return [slot, resume](Result result) {
      *slot = std::move(result);
      resume();
    };
  }

  [[nodiscard]] Handle after(Duration delay, Task task);
  // Runs the task whenever the descriptor is readable; the task must read everything. The caller still owns
  // the descriptor, and must keep it open until the handle is dropped.
  [[nodiscard]] Handle when_readable(int descriptor, Task task);
  [[nodiscard]] Handle on_signal(int signal, Task task);

  // Runs `work` on another thread, and then `done` on the loop. `work` may block but must not throw. Work
  // that hangs delays no other work and is abandoned at exit, so it must own everything that it uses.
  void offload(Task work, Task done);

  boost::asio::io_context& context();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace barkonce
