#include "barkonce/runtime/sender.hpp"

#include <unistd.h>

#include <cstring>

#include "barkonce/model/secrets.hpp"
#include "barkonce/system/streams.hpp"

namespace barkonce {
namespace {

constexpr int most_renderings = 3;
// After one member of a cluster has taken a message, one that hangs must not hold up the next.
constexpr Duration time_for_stragglers = 500ms;

struct Sending {
  OutgoingMessage message;
  std::function<void(SendResult)> done;
  int renderings = 0;
  std::size_t awaited = 0;
  std::optional<SendResult> best;
  std::optional<std::string> checkpoint;
  Loop::Handle stragglers;
};

// Off the loop, since a pipe that nobody reads would block.
void print(Loop& loop, std::string text, const std::function<void(Exit)>& done) {
  const auto exit = std::make_shared<Exit>();
  loop.offload(
      [text = std::move(text), exit] {
        if (!write_all(STDOUT_FILENO, text))
          exit->launch_error = std::string("cannot write to standard output: ") + std::strerror(errno);
      },
      [exit, done] { done(*exit); });
}

void transmit(IoServices& io, const std::shared_ptr<Sending>& sending);

void conclude(Sending& sending) {
  sending.stragglers.reset();
  sending.best->checkpoint = sending.checkpoint;
  sending.best->outcome.error = sanitized(sending.best->outcome.error, 500);
  std::exchange(sending.done, nullptr)(*sending.best);
}

void receive(IoServices& io, const std::shared_ptr<Sending>& sending, const Response& response) {
  if (!sending->done) return;
  Notification& notification = sending->message.notification;
  SendResult result = sending->message.to.channel->classify(notification, response);
  if (result.checkpoint) sending->checkpoint = notification.checkpoint = *result.checkpoint;
  // One success is enough; failing that, the result that is most likely to heal.
  if (!sending->best || result.outcome.result < sending->best->outcome.result)
    sending->best = std::move(result);
  if (--sending->awaited > 0) {
    if (sending->best->outcome.result == Result::delivered && !sending->stragglers) {
      sending->stragglers = io.loop().after(time_for_stragglers, [self = sending.get()] { conclude(*self); });
    }
  } else if (sending->best->again && sending->renderings < most_renderings) {
    notification.hint = *std::exchange(sending->best, std::nullopt)->again;
    transmit(io, sending);
  } else {
    conclude(*sending);
  }
}

void transmit(IoServices& io, const std::shared_ptr<Sending>& sending) {
  const Destination& to = sending->message.to;
  auto payloads = to.channel->render(sending->message.notification);
  ++sending->renderings;
  sending->awaited = payloads.size();
  if (payloads.empty()) io.loop().post([sending] { sending->done({}); });
  const auto answered = [&io, sending](auto response) { receive(io, sending, std::move(response)); };
  for (Payload& payload : payloads) {
    if (auto* request = std::get_if<Request>(&payload)) {
      request->timeout = to.policy.timeout;
      io.fetch(std::move(*request), answered);
    } else if (auto* command = std::get_if<Command>(&payload)) {
      command->timeout = to.policy.timeout;
      io.execute(std::move(*command), answered);
    } else {
      print(io.loop(), std::move(std::get<Print>(payload).text), answered);
    }
  }
}

}  // namespace

void send_message(IoServices& io, OutgoingMessage message, std::function<void(SendResult)> done) {
  transmit(io, std::make_shared<Sending>(Sending{.message = std::move(message), .done = std::move(done)}));
}

}  // namespace barkonce
