#pragma once

#include "barkonce/system/loop.hpp"

namespace barkonce {

// Threads for work that may block. More start when all are stuck, and all but a few end when idle.
class Workers {
 public:
  Workers();
  ~Workers();  // Waits a moment for work under way, and abandons what hangs.

  void run(Task work);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace barkonce
