#pragma once

#include "barkonce/runtime/orders.hpp"
#include "barkonce/store/lock.hpp"

// How other processes reach the owner of a database.
namespace barkonce {

// Takes orders on a Unix socket beside the database.
class ControlSocket {
 public:
  explicit ControlSocket(Runtime& runtime);
  ~ControlSocket();

 private:
  struct Client;
  void accept_all();
  void serve(const std::shared_ptr<Client>& client);

  Runtime& runtime_;
  Descriptor socket_;
  Loop::Handle readable_;
  std::set<std::shared_ptr<Client>> clients_;
};

// The running owner's reply; null if there is none, or if it left without one.
nlohmann::ordered_json ask_owner(const std::string& database, const nlohmann::ordered_json& order,
                                 Duration timeout);

}  // namespace barkonce
