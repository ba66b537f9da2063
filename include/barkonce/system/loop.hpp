#pragma once

#include <functional>
#include <memory>

#include "barkonce/model/time.hpp"

namespace boost::asio {
class io_context;
}

namespace barkonce {

Time wall_time();
Duration steady_time();  // Since some fixed moment; never steps.

using Task = std::function<void()>;

// The one event loop. Callbacks run on its thread, and nothing on that thread may block.
class Loop {
 public:
  // Dropping a handle cancels what it stands for. That is safe inside its own callback.
  using Handle = std::shared_ptr<void>;

  Loop();
  ~Loop();

  void run();  // Until `stop`.
  void stop();

  void post(Task task);
  // A `post` for other threads, which stays safe to call after the loop is gone.
  std::function<void(Task)> poster();

  [[nodiscard]] Handle after(Duration delay, Task task);
  // Whenever there is something to read: the task must read it all. The descriptor stays the caller's,
  // and must stay open until the handle is dropped.
  [[nodiscard]] Handle when_readable(int descriptor, Task task);
  [[nodiscard]] Handle on_signal(int signal, Task task);

  // Runs `work`, which may block and must not throw, on another thread; then `done` on the loop.
  // Work that hangs delays no other, and is abandoned at exit: let it own what it touches.
  void offload(Task work, Task done);

  boost::asio::io_context& context();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace barkonce
