#pragma once

#include "barkonce/system/message_socket.hpp"
#include "runtime.hpp"

// How the other users of this machine report their jobs, although the database and its socket are private.
// The kernel says who they are: by the socket's peer credentials, or by the owner of a spooled file.
namespace barkonce {

// The owner's side. It takes reports, and no other command.
class LocalUsers {
 public:
  explicit LocalUsers(Runtime& runtime);

  // Applies the current settings, reads spooled reports, and binds the socket if that has failed so far.
  void renew();

 private:
  void handle_report(uid_t user, const std::string& request, const control::Respond& respond);
  void handle_spooled();

  Runtime& runtime_;
  MessageServer server_;
  std::set<std::string> storing_;  // Spooled files whose reports are not on disk yet.
};

// The reporter's side. The response is unset if no owner runs.
std::optional<control::Response> report_to_running_owner(const Settings& settings,
                                                         const control::Report& report);
// The same, but it is unset only if the report cannot be spooled either.
std::optional<control::Response> report_as_local_user(const Settings& settings,
                                                      const control::Report& report);

}  // namespace barkonce
