#pragma once

#include <poll.h>

#include <optional>

#include "barkonce/jobs/spool.hpp"
#include "barkonce/system/streams.hpp"

namespace barkonce {

// Our standard input, the same for each attempt. A file is rewound. A pipe or socket is passed on and
// recorded, but only as far as the job reads it, so that `while read` around `wrap` loses no line.
class Input {
 public:
  explicit Input(bool may_repeat);

  int begin();  // The descriptor for the next attempt.
  pollfd awaited() const;
  void proceed();  // When what is awaited has come.
  void end();

 private:
  void take(std::size_t count);

  off_t start_;
  bool relayed_ = false;
  bool socket_ = false;
  Spool seen_;
  std::optional<Pipe> pipe_;
  std::size_t fed_ = 0;      // How much this attempt has been given.
  std::size_t offered_ = 0;  // Copied to the job, but still in our input as well.
  bool starving_ = false;
};

}  // namespace barkonce
