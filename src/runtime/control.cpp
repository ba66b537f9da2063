#include "barkonce/runtime/control.hpp"

#include <spdlog/spdlog.h>

#include "barkonce/model/json.hpp"
#include "barkonce/store/spare.hpp"
#include "barkonce/system/shortage.hpp"

namespace barkonce {

ControlSocket::ControlSocket(Runtime& runtime)
    : runtime_(runtime),
      server_(
          runtime.world().loop(), descriptor_share(),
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
  // Watching matters more than taking orders.
  if (!std::exchange(complained_, true))
    spdlog::error("cannot make a socket beside {}: {}; commands cannot reach this process",
                  runtime_.settings().database, why);
}

void ControlSocket::serve(const std::string& request, const MessageServer::Reply& reply) {
  const Json order = parse_json(request);
  const Json& what = member(order, "order");
  // Left without a reply, the client tries again, and becomes the owner after this one.
  const bool second_once = what == "once" && runtime_.mode() != Runtime::Mode::daemon;
  const bool out_of_scope = runtime_.partial() && what != "report";
  if (order.is_null() || second_once || out_of_scope || runtime_.leaving()) return;
  obey(runtime_, order, [reply](const Json& result) { reply(dump(result)); });
}

Json ask_through(const MessageClient& client, const Json& order) {
  const std::string request = dump(order);
  if (request.size() > MessageClient::largest_message) return {{"error", "that is too long an order"}};
  const auto reply = client.ask(request);
  return reply ? parse_json(*reply) : Json{{"error", "the running barkonce did not answer in time"}};
}

Json ask_owner(const std::string& database, const Json& order, Duration timeout) {
  MessageClient client(beside(database, ".sock"), timeout);
  if (const auto spare = client.connected() ? std::nullopt : find_spare(database))
    client = {beside(*spare, ".sock"), timeout};
  return client.connected() ? ask_through(client, order) : Json();
}

}  // namespace barkonce
