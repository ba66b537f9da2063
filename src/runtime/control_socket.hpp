#pragma once

#include "barkonce/system/message_socket.hpp"
#include "runtime.hpp"

namespace barkonce {

// Takes commands from root and from barkonce's own user, on a Unix socket beside the database. If that disk
// refuses a socket, it is beside the spare.
class ControlSocket {
 public:
  explicit ControlSocket(Runtime& runtime);

  void renew();  // Makes the socket again if it was deleted.

 private:
  void serve(const std::string& request, const MessageServer::Reply& reply);

  Runtime& runtime_;
  MessageServer server_;
  bool error_logged_ = false;
};

}  // namespace barkonce
