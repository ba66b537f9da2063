#pragma once

#include <unordered_map>

#include "barkonce/model/exchange.hpp"
#include "barkonce/system/loop.hpp"

namespace barkonce {

class Child;

// Runs commands, each from a thread of its own: even starting one can hang on a dead mount.
class Children {
 public:
  explicit Children(Loop& loop);
  ~Children();

  void execute(Command command, std::function<void(Exit)> done);

 private:
  using Running = std::unordered_map<std::shared_ptr<Child>, std::function<void(Exit)>>;

  Loop& loop_;
  std::shared_ptr<Running> running_ = std::make_shared<Running>();
};

}  // namespace barkonce
