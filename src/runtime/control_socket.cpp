#include "control_socket.hpp"

#include <spdlog/spdlog.h>

#include "barkonce/store/lock.hpp"
#include "barkonce/store/spare.hpp"
#include "barkonce/system/shortage.hpp"
#include "wire.hpp"

namespace barkonce {

ControlSocket::ControlSocket(Runtime& runtime)
    : runtime_(runtime),
      server_(
          runtime.loop(), descriptor_share(),
          [this](uid_t /*peer*/, const std::string& request, const auto& reply) { serve(request, reply); }) {
  renew();
}

void ControlSocket::renew() {
  const auto listen_beside = [this](const std::string& database) {
    const std::string path = beside(database, ".sock");
    return server_.listens_on(path) || server_.listen(path);
  };
  if (listen_beside(runtime_.settings().database)) return;
  const std::string why = std::strerror(errno);
  if (const auto spare = make_spare(runtime_.settings().database); spare && listen_beside(*spare)) return;
  // Watching matters more than taking commands.
  if (!std::exchange(error_logged_, true))
    spdlog::error("cannot make a socket beside {}: {}; commands cannot reach this process",
                  runtime_.settings().database, why);
}

void ControlSocket::serve(const std::string& request, const MessageServer::Reply& reply) try {
  const control::Remote command = control::decode_command(request);
  // A client that gets no reply tries again, and becomes the owner after this process.
  const bool second_once = std::holds_alternative<control::RunChecks>(command) && !runtime_.role().stays;
  const bool not_loaded = runtime_.partial() && !std::holds_alternative<control::Report>(command);
  if (second_once || not_loaded || runtime_.stopping()) return;
  runtime_.execute(command, [reply](const control::Response& response) { reply(encode(response)); });
} catch (const std::exception& error) {
  reply(encode(control::Response{.error = error.what()}));
}

}  // namespace barkonce
