#include "barkonce/runtime/sender.hpp"

#include <unistd.h>

#include <cstring>

#include "barkonce/model/secrets.hpp"
#include "barkonce/system/streams.hpp"

namespace barkonce {
namespace {

constexpr int most_renderings = 3;
// Once one member of a cluster has accepted a message, the other members get only this long to answer.
constexpr Duration time_for_stragglers = 500ms;

struct SendState {
  OutgoingMessage message;
  std::function<void(SendResult)> done;
  int renderings = 0;
  std::size_t awaited = 0;
  std::optional<SendResult> best;
  std::optional<std::string> checkpoint;
  Loop::Handle stragglers;
};

// Prints off the loop, since a pipe that nobody reads would block.
void print(Loop& loop, std::string text, const std::function<void(Exit)>& done) {
  const auto exit = std::make_shared<Exit>();
  loop.offload(
      [text = std::move(text), exit] {
        if (!write_all(STDOUT_FILENO, text))
          exit->launch_error = std::string("cannot write to standard output: ") + std::strerror(errno);
      },
      [exit, done] { done(*exit); });
}

void transmit(IoServices& io, const std::shared_ptr<SendState>& state);

void finish_sending(SendState& state) {
  state.stragglers.reset();
  state.best->checkpoint = state.checkpoint;
  state.best->outcome.error = sanitized(state.best->outcome.error, 500);
  std::exchange(state.done, nullptr)(*state.best);
}

void receive(IoServices& io, const std::shared_ptr<SendState>& state, const Response& response) {
  if (!state->done) return;
  Notification& notification = state->message.notification;
  SendResult result = state->message.to.channel->classify(notification, response);
  if (result.checkpoint) state->checkpoint = notification.checkpoint = *result.checkpoint;
  // The best result is a success, or else the failure that is most likely to be temporary.
  if (!state->best || result.outcome.result < state->best->outcome.result) state->best = std::move(result);
  if (--state->awaited > 0) {
    if (state->best->outcome.result == Result::delivered && !state->stragglers) {
      state->stragglers =
          io.loop().after(time_for_stragglers, [self = state.get()] { finish_sending(*self); });
    }
  } else if (state->best->again && state->renderings < most_renderings) {
    notification.hint = *std::exchange(state->best, std::nullopt)->again;
    transmit(io, state);
  } else {
    finish_sending(*state);
  }
}

void transmit(IoServices& io, const std::shared_ptr<SendState>& state) {
  const Destination& to = state->message.to;
  auto payloads = to.channel->render(state->message.notification);
  ++state->renderings;
  state->awaited = payloads.size();
  if (payloads.empty()) io.loop().post([state] { state->done({}); });
  const auto answered = [&io, state](auto response) { receive(io, state, std::move(response)); };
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
  transmit(io,
           std::make_shared<SendState>(SendState{.message = std::move(message), .done = std::move(done)}));
}

}  // namespace barkonce
