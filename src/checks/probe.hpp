#pragma once

#include "threshold.hpp"

namespace barkonce {

// A check that looks at how things are now. Its levels are remembered for it, and the user's cause rules
// have the last word on what it finds.
class Probe : public Check {
 public:
  void explain_with(const Causes& causes) final { causes_ = causes; }
  void start(const Start& start) override { levels_.restore(start.checkpoint); }
  void run(World& world, const Run& run, Done done) final;

 protected:
  virtual void probe(World& world, const Run& run, Done done) = 0;  // As `run`.

  // Does `work` on another thread. Runs never overlap, so it needs no lock.
  void offload(World& world, std::function<CheckResult()> work, Done done);

  Causes causes_;
  Levels levels_;
};

// A probe whose whole look may block.
class BlockingProbe : public Probe {
 protected:
  virtual CheckResult look(const Run& run) = 0;

 private:
  void probe(World& world, const Run& run, Done done) final {
    offload(
        world, [this, run] { return look(run); }, std::move(done));
  }
};

}  // namespace barkonce
