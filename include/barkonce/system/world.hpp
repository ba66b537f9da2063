#pragma once

#include "barkonce/model/exchange.hpp"
#include "barkonce/system/loop.hpp"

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

 private:
  Loop loop_;
  std::unique_ptr<HttpClient> http_;  // Made on first use, since most commands need none.
  std::unique_ptr<Children> children_;
};

}  // namespace barkonce
