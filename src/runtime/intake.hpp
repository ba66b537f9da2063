#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "barkonce/runtime/commands.hpp"

namespace barkonce {

class Runtime;

// Takes the alerts that are posted to the Alertmanager API. It responds to a change once that is on disk, and
// to a mere repeat at once.
class Intake {
 public:
  explicit Intake(Runtime& runtime) : runtime_(runtime) {}

  void post(const control::PostAlerts& command, const control::Respond& respond);

 private:
  struct Post;
  void take_heartbeat(Post& post, const std::string& host, Duration refresh);
  void take(Post& post, const PostedAlert& posted);
  bool renew_if_repeat(Post& post, const Alert* known, const PostedAlert& posted) const;
  void respond_when_stored(Post& post, const control::Respond& respond);

  Runtime& runtime_;
  std::string key_;
  // Alerts with a change that is not on disk yet, and how many changes. A repeat has to wait for it as well.
  boost::unordered_flat_map<const Alert*, int> unstored_;
  std::vector<const Alert*> failed_;  // The unstored alerts whose post was answered with a failure.
};

}  // namespace barkonce
