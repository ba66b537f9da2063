#include "barkonce/runtime/courier.hpp"

#include <unistd.h>

#include <cstring>

#include "barkonce/model/secrets.hpp"
#include "barkonce/system/streams.hpp"

namespace barkonce {
namespace {

constexpr int most_renderings = 3;
// After one member of a cluster has taken a message, one that hangs must not hold up the next.
constexpr Duration time_for_stragglers = 500ms;

struct Trip {
  Shipment shipment;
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

void transmit(World& world, const std::shared_ptr<Trip>& trip);

void conclude(Trip& trip) {
  trip.stragglers.reset();
  trip.best->checkpoint = trip.checkpoint;
  trip.best->outcome.error = quotable(trip.best->outcome.error, 500);
  std::exchange(trip.done, nullptr)(*trip.best);
}

void receive(World& world, const std::shared_ptr<Trip>& trip, const Response& response) {
  if (!trip->done) return;
  Notification& notification = trip->shipment.notification;
  SendResult answer = trip->shipment.to.channel->classify(notification, response);
  if (answer.checkpoint) trip->checkpoint = notification.checkpoint = *answer.checkpoint;
  // One success is enough; failing that, the result with the most hope.
  if (!trip->best || answer.outcome.result < trip->best->outcome.result) trip->best = std::move(answer);
  if (--trip->awaited > 0) {
    if (trip->best->outcome.result == Result::delivered && !trip->stragglers) {
      trip->stragglers = world.loop().after(time_for_stragglers, [self = trip.get()] { conclude(*self); });
    }
  } else if (trip->best->again && trip->renderings < most_renderings) {
    notification.hint = *std::exchange(trip->best, std::nullopt)->again;
    transmit(world, trip);
  } else {
    conclude(*trip);
  }
}

void transmit(World& world, const std::shared_ptr<Trip>& trip) {
  const Destination& to = trip->shipment.to;
  auto payloads = to.channel->render(trip->shipment.notification);
  ++trip->renderings;
  trip->awaited = payloads.size();
  if (payloads.empty()) world.loop().post([trip] { trip->done({}); });
  const auto answered = [&world, trip](auto response) { receive(world, trip, std::move(response)); };
  for (Payload& payload : payloads) {
    if (auto* request = std::get_if<Request>(&payload)) {
      request->timeout = to.policy.timeout;
      world.fetch(std::move(*request), answered);
    } else if (auto* command = std::get_if<Command>(&payload)) {
      command->timeout = to.policy.timeout;
      world.execute(std::move(*command), answered);
    } else {
      print(world.loop(), std::move(std::get<Print>(payload).text), answered);
    }
  }
}

}  // namespace

void carry(World& world, Shipment shipment, std::function<void(SendResult)> done) {
  transmit(world, std::make_shared<Trip>(Trip{.shipment = std::move(shipment), .done = std::move(done)}));
}

}  // namespace barkonce
