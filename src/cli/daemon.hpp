#pragma once

#include <span>

#include "barkonce/runtime/configuration_watch.hpp"
#include "barkonce/runtime/local_users.hpp"
#include "barkonce/web/listener.hpp"

namespace barkonce::cli {

// The runtime, its sockets and its listener, as a service that systemd can follow.
class Daemon {
 public:
  // The caller has taken the locks. `start_logging` is called with each configuration that is applied.
  Daemon(World& world, Settings settings, std::span<Lock> locks,
         std::function<void(const Settings&)> start_logging);

  void reload();
  void stop();
  int status() const { return status_; }

 private:
  void say_ready();
  void feed_watchdog();
  void stay_reachable();

  Loop& loop_;
  std::span<Lock> locks_;
  std::function<void(const Settings&)> start_logging_;
  Runtime runtime_;
  ControlSocket control_;
  LocalUsers local_users_;
  web::Listener listener_;
  ConfigurationWatch watch_;
  Loop::Handle renewal_;
  Loop::Handle starting_;
  Loop::Handle watchdog_;
  int status_ = 0;
};

std::string contents(const Settings& settings);  // `2 checks and 1 channel`.

}  // namespace barkonce::cli
