#include "barkonce/system/subprocess.hpp"

#include <fcntl.h>

#include <array>

#include "barkonce/system/loop.hpp"

namespace barkonce {

Exit Subprocess::supervise(std::optional<Duration> timeout, Duration grace) {
  const Duration deadline = timeout ? steady_time() + *timeout : Duration::max();
  {
    Pipe output;
    Pipe errors;
    spawn(output.writer.get(), errors.writer.get());
    output_ = std::move(output.reader);
    errors_ = std::move(errors.reader);
  }
  for (const Descriptor* pipe : {&output_, &errors_}) fcntl(pipe->get(), F_SETFL, O_NONBLOCK);

  Exit exit{.timed_out = !wait_until(deadline)};
  if (exit.timed_out) {
    terminate();
    wait_until(steady_time() + grace);
    kill();
  } else {
    exit.signal = ended_->si_code == CLD_EXITED ? 0 : ended_->si_status;
    exit.status = ended_->si_code == CLD_EXITED ? ended_->si_status : 128 + ended_->si_status;
  }
  // A pipe can be enlarged to 1 MiB, which is 16 blocks.
  for (int blocks = 0; blocks < 16 && read_pipes();) ++blocks;
  output_ = {};
  errors_ = {};
  return exit;
}

bool Subprocess::wait_until(Duration deadline) {
  while (!ended_ && !(ended_ = try_wait())) {
    const Duration left = deadline - steady_time();
    if (left <= 0ms) return false;
    std::array<pollfd, 4> events{
        {input_event(), {output_.get(), POLLIN}, {errors_.get(), POLLIN}, {exit_descriptor(), POLLIN}}};
    const Duration longest = exit_descriptor() >= 0 ? Duration(1h) : 10ms;
    poll(events.data(), events.size(), static_cast<int>(std::min(left, longest).count()));
    if (events[0].revents != 0) feed_input();
    read_pipes();
  }
  return true;
}

// Reads at most one block from each pipe. Returns false if both were empty.
bool Subprocess::read_pipes() {
  std::array<char, 64 << 10> block;
  bool any = false;
  for (Descriptor* pipe : {&output_, &errors_}) {
    const auto count = *pipe ? read(pipe->get(), block.data(), block.size()) : 0;
    if (count == 0) *pipe = {};
    if (count <= 0) continue;
    const std::string_view bytes(block.data(), count);
    pipe == &output_ ? on_output(bytes) : on_errors(bytes);
    any = true;
  }
  return any;
}

}  // namespace barkonce
