#pragma once

#include "barkonce/runtime/control.hpp"

// How the other users of this machine report their jobs, although the database and its socket are private.
// The kernel says who they are: by the socket's peer credentials, or by the owner of a spooled file.
namespace barkonce {

// The owner's side. It takes reports, and no other order.
class LocalUsers {
 public:
  explicit LocalUsers(Runtime& runtime);

  // Follows the settings, takes in spooled reports, and tries again for a socket that could not be had.
  void renew();

 private:
  void take(uid_t user, const std::string& request, const Replier& reply);
  void take_spooled();

  Runtime& runtime_;
  MessageServer server_;
  std::set<std::string> storing_;  // Spooled files whose reports are not on disk yet.
};

// The reporter's side. The reply is null if no owner runs.
nlohmann::ordered_json report_to_running_owner(const Settings& settings,
                                               const nlohmann::ordered_json& report);
// The same, but it is null only if the report cannot be spooled either.
nlohmann::ordered_json report_as_local_user(const Settings& settings, const nlohmann::ordered_json& report);
bool takes_local_reports(const Settings& settings);  // An owner is running, and does.

}  // namespace barkonce
