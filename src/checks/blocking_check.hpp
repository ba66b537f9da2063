#pragma once

#include "threshold.hpp"

namespace barkonce {

// A check whose look may block, and so happens on another thread. Runs never overlap, so it needs no lock.
class BlockingCheck : public Check {
 public:
  void start(const Start& start) final { levels_.restore(start.memory); }

  void run(World& world, const Run& run, Done done) final {
    auto report = std::make_shared<Report>();
    world.loop().offload(
        [this, alive = shared_from_this(), run, report] { *report = levels_.remembered_in(look(run)); },
        [report, done = std::move(done)] { done(std::move(*report)); });
  }

 protected:
  virtual Report look(const Run& run) = 0;

  Levels levels_;
};

}  // namespace barkonce
