#include "barkonce/system/message_socket.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstring>
#include <filesystem>

#include "barkonce/system/shortage.hpp"

namespace barkonce {
namespace {

constexpr Duration request_timeout = 5s;
constexpr Duration accept_pause = 20ms;
constexpr int accepted_at_once = 64;  // A flood of connections must not hold up the loop.

bool is_abstract(const std::string& address) { return address.starts_with('@'); }

// Calls `bind` or `connect`. A socket address holds only 107 bytes, so a path is named through the descriptor
// of its folder.
bool call_with_address(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket,
                       const std::string& address) {
  const std::filesystem::path path = address;
  const Descriptor folder(
      is_abstract(address) ? -1 : ::open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const std::string name = is_abstract(address)
                               ? '\0' + address.substr(1)
                               : fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().string());
  sockaddr_un target{.sun_family = AF_UNIX};
  const auto length = name.copy(target.sun_path, sizeof target.sun_path - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&target),
              offsetof(sockaddr_un, sun_path) + length) == 0;
}

ino_t inode_of(const std::string& address) {
  struct stat status {};
  return is_abstract(address) || stat(address.c_str(), &status) != 0 ? 0 : status.st_ino;
}

uid_t peer_of(const Descriptor& socket) {
  ucred peer{.uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.uid;
}

bool send_message(const Descriptor& socket, const std::string& text) {
  return ::send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL) >= 0;
}

// The result is empty if the peer has closed the connection, and unset if nothing has arrived.
std::optional<std::string> receive_message(const Descriptor& socket) {
  std::string text(MessageClient::largest_message, '\0');
  const auto count = TEMP_FAILURE_RETRY(::recv(socket.get(), text.data(), text.size(), 0));
  if (count < 0 && errno == EAGAIN) return std::nullopt;
  text.resize(std::max<ssize_t>(count, 0));
  return text;
}

}  // namespace

struct MessageServer::Client {
  Descriptor socket;
  std::shared_ptr<void> user_token;
  Loop::Handle readable;
  Loop::Handle timeout;
};

MessageServer::MessageServer(Loop& loop, std::size_t max_per_user, Handler handler)
    : loop_(loop), max_per_user_(max_per_user), handler_(std::move(handler)) {}

MessageServer::~MessageServer() { close(); }

bool MessageServer::listen(const std::string& address) {
  Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!is_abstract(address)) ::unlink(address.c_str());
  fchmod(socket.get(), S_IRUSR | S_IWUSR);
  if (!call_with_address(::bind, socket, address) || ::listen(socket.get(), SOMAXCONN) != 0) return false;
  if (address != address_) close();
  accepting_.reset();
  socket_ = std::move(socket);
  address_ = address;
  inode_ = inode_of(address);
  await_clients();
  return true;
}

bool MessageServer::listens_on(const std::string& address) const {
  return address == address_ && inode_of(address) == inode_;
}

void MessageServer::close() {
  if (inode_ != 0 && listens_on(address_)) ::unlink(address_.c_str());
  accepting_.reset();
  socket_ = {};
  address_.clear();
  inode_ = 0;
}

void MessageServer::await_clients() {
  accepting_ = loop_.when_readable(socket_.get(), [this] { accept_some(); });
}

void MessageServer::accept_some() {
  for (int accepted = 0; accepted < accepted_at_once; ++accepted) {
    Descriptor socket(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket && errno == EAGAIN) return;
    if (!socket) {
      if (is_shortage(errno)) note_shortage(std::string("cannot take a command: ") + std::strerror(errno));
      break;
    }
    auto& user_token = users_.try_emplace(peer_of(socket), std::make_shared<bool>()).first->second;
    if (static_cast<std::size_t>(user_token.use_count()) > max_per_user_) continue;
    const auto client =
        *unread_.insert(std::make_shared<Client>(Client{std::move(socket), user_token})).first;
    const std::weak_ptr weak = client;
    client->readable = loop_.when_readable(client->socket.get(), [this, weak] { serve(weak.lock()); });
    client->timeout = loop_.after(request_timeout, [this, weak] { unread_.erase(weak.lock()); });
  }
  accepting_ = loop_.after(accept_pause, [this] { await_clients(); });
}

void MessageServer::serve(const std::shared_ptr<Client>& client) {
  const auto request = receive_message(client->socket);
  if (!request) return;
  client->readable.reset();
  client->timeout.reset();
  unread_.erase(client);
  handler_(peer_of(client->socket), *request,
           [client](const std::string& reply) { send_message(client->socket, reply); });
}

MessageClient::MessageClient(const std::string& address, Duration timeout)
    : socket_(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)) {
  const timeval limit{.tv_sec = timeout / 1s, .tv_usec = timeout % 1s / 1us};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket_.get(), SOL_SOCKET, option, &limit, sizeof limit);
  if (!call_with_address(::connect, socket_, address)) socket_ = {};
}

uid_t MessageClient::peer() const { return peer_of(socket_); }

std::optional<std::string> MessageClient::ask(const std::string& request) const {
  return send_message(socket_, request) ? receive_message(socket_) : "";
}

}  // namespace barkonce
