#pragma once

#include <span>

#include "barkonce/runtime/daemon.hpp"
#include "barkonce/web/listener.hpp"

namespace barkonce::cli {

// The daemon and its listener, as a service that systemd can follow.
class Service {
 public:
  // The caller has taken the locks. `start_logging` is called with each configuration that is applied.
  Service(IoServices& io, Settings settings, std::span<Lock> locks,
          std::function<void(const Settings&)> start_logging);

  void reload();
  void stop();
  int status() const { return status_; }

 private:
  void notify_ready();
  void ping_watchdog();

  std::function<void(const Settings&)> start_logging_;
  Daemon daemon_;
  RuntimeApi& runtime_ = daemon_.api();
  web::Listener listener_{runtime_};
  Loop::Handle starting_;
  Loop::Handle watchdog_;
  int status_ = 0;
};

std::string contents(const Settings& settings);  // `2 checks and 1 channel`.

}  // namespace barkonce::cli
