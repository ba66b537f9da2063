#pragma once

#include <csignal>

#include "barkonce/system/loop.hpp"

namespace barkonce {

// Blocks every signal in the calling thread, and returns the previous mask. Signals belong to the loop, and
// TLS on a closed socket raises SIGPIPE.
sigset_t block_all_signals();

// A thread pool for work that may block. It grows when all threads are busy, and keeps only a few idle ones.
class Workers {
 public:
  Workers();
  ~Workers();  // Waits up to a second for running work, and abandons work that hangs.

  void run(Task work);

 private:
  struct Pool;
  std::shared_ptr<Pool> pool_;
};

}  // namespace barkonce
