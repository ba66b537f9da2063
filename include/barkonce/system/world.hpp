#pragma once

#include <list>

#include "barkonce/model/exchange.hpp"
#include "barkonce/system/throttle.hpp"

namespace barkonce {

class HttpClient;
class Children;

// The loop, and the two ways in which barkonce reaches out. Callbacks run on the loop, never before the
// call returns, and not at all once the World is gone. Its end kills the children that still run.
class World {
 public:
  World();
  ~World();

  Loop& loop() { return loop_; }
  void fetch(Request request, std::function<void(Reply)> done);
  void execute(Command command, std::function<void(Exit)> done);

  // The same for checks, which take turns so as to leave descriptors and processes for everything else. A
  // command that fails for want of those is run again, and in the end has a `launch_error`.
  void probe(Request request, std::function<void(Reply)> done);
  void probe(Command command, std::function<void(Exit)> done, int tries = 1);
  Duration last_wait() const;  // On the steady clock: when a probe last had to wait for its turn.

  void start_http();  // Takes its library and its thread now, while they can be had.

 private:
  Loop loop_;
  std::unique_ptr<HttpClient> http_;  // Made on first use, since most commands need none.
  std::unique_ptr<Children> children_;
  Throttle requests_;
  Throttle commands_;
  std::list<Loop::Handle> pauses_;
};

}  // namespace barkonce
