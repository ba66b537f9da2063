#pragma once

#include <poll.h>

#include <optional>

#include "barkonce/jobs/spool.hpp"
#include "barkonce/system/streams.hpp"

namespace barkonce {

// Gives each attempt of a job the same standard input. A file is rewound. A pipe or socket is relayed and
// recorded, but only as far as the job reads it, so that `while read` around `wrap` loses no line.
class StdinReplay {
 public:
  explicit StdinReplay(bool may_repeat);

  int begin_attempt();  // Returns the descriptor that the attempt must read from.
  pollfd next_event() const;
  void feed();  // Call it when `next_event` has occurred.
  void end_attempt();

 private:
  void consume(std::size_t count);

  off_t start_;
  bool relayed_ = false;
  bool socket_ = false;
  Spool recorded_;
  std::optional<Pipe> pipe_;
  std::size_t fed_ = 0;     // The bytes that this attempt has been given.
  std::size_t peeked_ = 0;  // The bytes that were copied to the job but not consumed from our input.
  bool awaiting_stdin_ = false;
};

}  // namespace barkonce
