#pragma once

#include "barkonce/runtime/orders.hpp"
#include "barkonce/store/lock.hpp"
#include "barkonce/system/message_socket.hpp"

// How other processes of the same user, or of root, reach the owner of a database.
namespace barkonce {

// Takes orders on a Unix socket beside the database, or beside its spare if the disk refuses one.
class ControlSocket {
 public:
  explicit ControlSocket(Runtime& runtime);

  void renew();  // Makes the socket again if it was deleted.

 private:
  void serve(const std::string& request, const MessageServer::Reply& reply);

  Runtime& runtime_;
  MessageServer server_;
  bool complained_ = false;
};

// The running owner's reply; null if there is none, or if it left without one.
nlohmann::ordered_json ask_owner(const std::string& database, const nlohmann::ordered_json& order,
                                 Duration timeout);
nlohmann::ordered_json ask_through(const MessageClient& client, const nlohmann::ordered_json& order);

}  // namespace barkonce
