#pragma once

#include "runtime.hpp"

namespace barkonce {

// Reads a daemon's configuration whenever its files change, without applying it, and raises `barkonce/config`
// if the next start would meet errors.
class ConfigurationWatch {
 public:
  // `corrected` is called when the daemon runs with errors that the files no longer have.
  ConfigurationWatch(Runtime& runtime, Task corrected);

  void files_read(const Settings& saved);  // A reload has just read the files.

 private:
  void poll_after(Duration wait);
  void poll();
  void update_alert();

  Runtime& runtime_;
  Task corrected_;
  config::Inputs inputs_;
  std::optional<Finding> problem_;  // What is wrong with the saved files.
  // An editor may be halfway through saving, so a problem counts only when the next poll confirms it.
  std::optional<Finding> unconfirmed_;
  Loop::Handle next_poll_;
};

}  // namespace barkonce
