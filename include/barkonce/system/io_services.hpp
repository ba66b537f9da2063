#pragma once

#include <list>
#include <set>

#include "barkonce/model/exchange.hpp"
#include "barkonce/system/throttle.hpp"

namespace barkonce {

class HttpClient;
class CommandProcess;

// Owns the event loop, and runs network requests and commands for it. Callbacks run on the loop, never before
// the call returns, and never after the IoServices is destroyed. Destroying it kills the commands that still
// run.
class IoServices {
 public:
  IoServices();
  ~IoServices();

  Loop& loop() { return loop_; }
  void fetch(Request request, std::function<void(Reply)> done);
  void execute(Command command, std::function<void(Exit)> done);

  // The same for checks, which are throttled to leave descriptors and processes for everything else. A
  // command that runs out of those is retried, and after the last attempt has a `launch_error`.
  void probe(Request request, std::function<void(Reply)> done);
  void probe(Command command, std::function<void(Exit)> done, int attempt = 1);
  Duration last_throttled() const;  // The steady time at which a probe last had to wait for its turn.

  void start_http();  // Loads libcurl and starts the HTTP thread early. Throws if the library is missing.

 private:
  Loop loop_;
  std::unique_ptr<HttpClient> http_;  // It is created on first use, since most commands need none.
  std::set<std::shared_ptr<CommandProcess>> children_;
  Throttle requests_;
  Throttle commands_;
  std::list<Loop::Handle> retry_timers_;
};

}  // namespace barkonce
