#pragma once

#include <poll.h>

#include <csignal>

#include "barkonce/model/exchange.hpp"
#include "barkonce/system/streams.hpp"

namespace barkonce {

// Supervises one run of a program: feeds its input, reads its output, and enforces its timeout.
// A subclass decides how the program is started, where its output goes, and which processes belong to it.
class Subprocess {
 public:
  virtual ~Subprocess() = default;

 protected:
  // Starts the program and blocks until it exits. After `timeout` it calls `terminate`, and at most `grace`
  // later `kill`. Output that a background process writes later is not waited for. Only `status`, `signal`
  // and `timed_out` are set in the result.
  Exit supervise(std::optional<Duration> timeout, Duration grace);
  bool wait_until(Duration deadline);  // Returns false if the program still runs at that steady time.

  // Starts the program with these two descriptors, which are -1 if none were left. Throws on failure.
  virtual void spawn(int output, int errors) = 0;
  virtual int exit_descriptor() const = 0;  // It becomes readable at the exit. With -1, `try_wait` is polled.
  virtual std::optional<siginfo_t> try_wait() = 0;
  virtual pollfd input_event() const = 0;  // `feed_input` is called whenever this event occurs.
  virtual void feed_input() = 0;
  virtual void on_output(std::string_view bytes) = 0;
  virtual void on_errors(std::string_view bytes) = 0;
  virtual void terminate() = 0;
  virtual void kill() = 0;

 private:
  bool read_pipes();

  Descriptor output_;
  Descriptor errors_;
  std::optional<siginfo_t> ended_;
};

}  // namespace barkonce
