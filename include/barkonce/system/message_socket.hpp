#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <string>

#include "barkonce/system/descriptor.hpp"
#include "barkonce/system/loop.hpp"

// A Unix socket on which each connection carries one request and one reply. An address is a path, or `@NAME`
// in the abstract namespace, which every local user can reach.
namespace barkonce {

class MessageServer {
 public:
  using Reply = std::function<void(const std::string&)>;  // Dropping it uncalled closes the connection.
  using Handler = std::function<void(uid_t peer, const std::string& request, Reply reply)>;

  // A user's connections beyond `max_per_user` are closed unread. The handler runs on the loop.
  MessageServer(Loop& loop, std::size_t max_per_user, Handler handler);
  ~MessageServer();

  bool listen(const std::string& address);            // Sets errno on failure. A socket file gets mode 0600.
  bool listens_on(const std::string& address) const;  // False once its file has been deleted or replaced.
  void close();

 private:
  struct Client;

  void await_clients();
  void accept_some();
  void serve(const std::shared_ptr<Client>& client);

  Loop& loop_;
  std::size_t max_per_user_;
  Handler handler_;
  std::string address_;
  ino_t inode_ = 0;
  Descriptor socket_;
  Loop::Handle accepting_;
  std::set<std::shared_ptr<Client>> unread_;
  std::map<uid_t, std::shared_ptr<void>> users_;  // Each connection holds a copy, so `use_count` counts them.
};

class MessageClient {
 public:
  static constexpr std::size_t largest_message = 128 << 10;

  MessageClient(const std::string& address, Duration timeout);

  bool connected() const { return static_cast<bool>(socket_); }
  uid_t peer() const;

  // Blocks for the reply. It is empty if the server closed the connection without one, and unset on a
  // timeout.
  std::optional<std::string> ask(const std::string& request) const;

 private:
  Descriptor socket_;
};

}  // namespace barkonce
