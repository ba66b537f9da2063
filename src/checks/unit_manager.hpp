#pragma once

#include <memory>
#include <string>
#include <vector>

#include "barkonce/model/time.hpp"
#include "barkonce/system/systemd.hpp"

namespace barkonce {

struct Unit {
  std::string name;
  std::string load;    // loaded, not-found, masked, ...
  std::string active;  // active, inactive, failed, activating, ...
  std::string sub;
  std::string path;
};

// How a unit last exited. Properties that systemd does not give stay empty.
struct UnitExit {
  std::string result;  // exit-code, signal, oom-kill, ...
  int code = 0;        // CLD_EXITED, CLD_KILLED or CLD_DUMPED.
  int status = 0;
  std::uint32_t restarts = 0;
};

// A connection to systemd, for one thread. Calls block, and throw std::runtime_error.
class UnitManager {
 public:
  UnitManager(bool user, Duration timeout);

  std::vector<Unit> named(const std::vector<std::string>& names) const;  // Loaded or not.
  std::vector<Unit> matching(const std::vector<std::string>& globs) const;
  std::vector<std::string> files_matching(const std::vector<std::string>& globs) const;
  UnitExit last_exit(const Unit& unit) const;

 private:
  using Message = std::unique_ptr<sd_bus_message, decltype(&::sd_bus_message_unref)>;
  using Lists = std::vector<std::vector<std::string>>;

  Message call(const char* method, const Lists& arguments) const;
  std::vector<Unit> list(const char* method, const Lists& arguments) const;

  std::unique_ptr<sd_bus, decltype(&::sd_bus_close_unref)> bus_{nullptr, sd_bus_close_unref};
};

}  // namespace barkonce
