#include "barkonce/runtime/control.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "barkonce/model/json.hpp"

namespace barkonce {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_message = 128 << 10;

// An address holds 107 bytes, and a path may be longer. So the socket is named through its folder's
// descriptor.
bool reach(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket, const fs::path& path) {
  const Descriptor folder(::open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}/{}", folder.get(),
                   path.filename().string());
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

bool send_message(const Descriptor& socket, const Json& message) {
  const std::string text = dump(message);
  return ::send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL) >= 0;
}

// Empty if the peer has gone; unset if nothing has come.
std::optional<std::string> receive_message(const Descriptor& socket) {
  std::string text(largest_message, '\0');
  const auto count = TEMP_FAILURE_RETRY(::recv(socket.get(), text.data(), text.size(), 0));
  if (count < 0 && errno == EAGAIN) return std::nullopt;
  text.resize(std::max<ssize_t>(count, 0));
  return text;
}

}  // namespace

struct ControlSocket::Client {
  Descriptor socket;
  Loop::Handle readable;
};

ControlSocket::ControlSocket(Runtime& runtime)
    : runtime_(runtime), socket_(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  const fs::path path = beside(runtime.settings().database, ".sock");
  ::unlink(path.c_str());
  fchmod(socket_.get(), S_IRUSR | S_IWUSR);
  if (!reach(::bind, socket_, path) || ::listen(socket_.get(), SOMAXCONN) != 0) {
    // Watching matters more than taking orders, and a full disk can refuse a socket too.
    spdlog::error("cannot listen on {}: {}; commands cannot reach this process", path.string(),
                  std::strerror(errno));
    return;
  }
  readable_ = runtime.world().loop().when_readable(socket_.get(), [this] { accept_all(); });
}

ControlSocket::~ControlSocket() { ::unlink(beside(runtime_.settings().database, ".sock").c_str()); }

void ControlSocket::accept_all() {
  while (Descriptor socket{accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    const auto client = *clients_.insert(std::make_shared<Client>(Client{std::move(socket)})).first;
    client->readable = runtime_.world().loop().when_readable(
        client->socket.get(), [this, weak = std::weak_ptr(client)] { serve(weak.lock()); });
  }
}

void ControlSocket::serve(const std::shared_ptr<Client>& client) {
  const auto text = receive_message(client->socket);
  if (!text) return;
  client->readable.reset();
  clients_.erase(client);
  const Json order = parse_json(*text);
  // Left without a reply, the client tries again, and becomes the owner after this one.
  const bool second_once = member(order, "order") == "once" && runtime_.mode() != Runtime::Mode::daemon;
  if (order.is_null() || second_once || runtime_.leaving()) return;
  obey(runtime_, order, [client](const Json& reply) { send_message(client->socket, reply); });
}

Json ask_owner(const std::string& database, const Json& order, Duration timeout) {
  const Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  const timeval limit{.tv_sec = timeout / 1s, .tv_usec = timeout % 1s / 1us};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket.get(), SOL_SOCKET, option, &limit, sizeof limit);
  if (!reach(::connect, socket, beside(database, ".sock"))) return {};
  if (!send_message(socket, order))
    return errno == EMSGSIZE ? Json{{"error", "that is too long an order"}} : Json();
  const auto reply = receive_message(socket);
  return reply ? parse_json(*reply)
               : Json{{"error", "the running barkonce did not answer within " + spoken(timeout)}};
}

}  // namespace barkonce
