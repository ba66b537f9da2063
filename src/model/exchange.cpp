#include "barkonce/model/exchange.hpp"

#include <fmt/format.h>

#include <cstring>

namespace barkonce {

std::string describe(const Exit& exit) {
  if (!exit.launch_error.empty()) return exit.launch_error;
  if (exit.timed_out) return "timed out";
  if (exit.signal == 0) return fmt::format("exit {}", exit.status);
  const char* name = sigabbrev_np(exit.signal);
  return name != nullptr ? fmt::format("killed by SIG{}", name)
                         : fmt::format("killed by signal {}", exit.signal);
}

}  // namespace barkonce
