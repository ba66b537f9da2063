#pragma once

#include "barkonce/runtime/orders.hpp"
#include "barkonce/system/descriptor.hpp"

// Who owns a database, and how other processes reach that owner.
namespace barkonce {

// A lock on one byte of the file beside a database. It ends with its process, however that ends.
class Lock {
 public:
  static constexpr std::int64_t owner = 0;   // Whoever has the state in memory.
  static constexpr std::int64_t daemon = 1;  // Held from before a daemon waits to become the owner.

  Lock(const std::string& database, std::int64_t byte);  // Throws StoreError.
  bool try_take();
  void take();

 private:
  bool set(int command);

  Descriptor file_;
  std::int64_t byte_;
};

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

// Has the running owner carry out the order, or else becomes the owner, in `mode`, for as long as it takes.
nlohmann::ordered_json give_order(const Settings& settings, const nlohmann::ordered_json& order,
                                  Runtime::Mode mode);

}  // namespace barkonce
