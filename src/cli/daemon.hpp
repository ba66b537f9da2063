#pragma once

#include "barkonce/runtime/control.hpp"
#include "barkonce/web/listener.hpp"

namespace barkonce::cli {

// The runtime, its socket and its listener, as a service that systemd can follow.
class Daemon {
 public:
  Daemon(World& world, Settings settings, std::function<Settings()> read_again);

  void reload();
  void stop();
  int status() const { return status_; }

 private:
  void say_ready();
  void feed_watchdog();

  Loop& loop_;
  std::function<Settings()> read_again_;
  Runtime runtime_;
  ControlSocket control_;
  web::Listener listener_;
  Loop::Handle starting_;
  Loop::Handle watchdog_;
  int status_ = 0;
};

std::string contents(const Settings& settings);  // `2 checks and 1 channel`.

}  // namespace barkonce::cli
