#pragma once

#include "barkonce/runtime/api.hpp"
#include "barkonce/store/lock.hpp"

namespace barkonce {

// The runtime, with what only a process that keeps running needs: its sockets, chat pollers, the deadman,
// housekeeping, and a watch on the configuration's files.
class Daemon {
 public:
  // The caller has taken the locks, which must outlive the daemon. `reload` is called when the daemon runs
  // with errors that the configuration's files no longer have.
  Daemon(IoServices& io, Settings settings, std::span<Lock> locks, Task reload);
  ~Daemon();

  RuntimeApi& api();
  void run_checks(Task done);
  void apply(const Settings& settings);
  void files_read(const Settings& saved);  // A reload has read the files, and may not have applied them.
  // Stops the checks, and gives messages in flight a few seconds. `done` gets true if all is stored.
  void stop(std::function<void(bool)> done);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace barkonce
