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
  std::function<void(Answer)> done;
  int renderings = 0;
  std::size_t awaited = 0;
  std::optional<Answer> best;
  std::optional<std::string> memory;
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
  trip.best->memory = trip.memory;
  trip.best->outcome.error = quotable(trip.best->outcome.error, 500);
  std::exchange(trip.done, nullptr)(*trip.best);
}

void receive(World& world, const std::shared_ptr<Trip>& trip, const Response& response) {
  if (!trip->done) return;
  Notice& notice = trip->shipment.notice;
  Answer answer = trip->shipment.to.channel->classify(notice, response);
  if (answer.memory) trip->memory = notice.memory = *answer.memory;
  // One success is enough; failing that, the result with the most hope.
  if (!trip->best || answer.outcome.result < trip->best->outcome.result) trip->best = std::move(answer);
  if (--trip->awaited > 0) {
    if (trip->best->outcome.result == Result::delivered && !trip->stragglers) {
      trip->stragglers = world.loop().after(time_for_stragglers, [self = trip.get()] { conclude(*self); });
    }
  } else if (trip->best->again && trip->renderings < most_renderings) {
    notice.hint = *std::exchange(trip->best, std::nullopt)->again;
    transmit(world, trip);
  } else {
    conclude(*trip);
  }
}

void transmit(World& world, const std::shared_ptr<Trip>& trip) {
  const Destination& to = trip->shipment.to;
  auto transmissions = to.channel->render(trip->shipment.notice);
  ++trip->renderings;
  trip->awaited = transmissions.size();
  if (transmissions.empty()) world.loop().post([trip] { trip->done({}); });
  const auto answered = [&world, trip](auto response) { receive(world, trip, std::move(response)); };
  for (Transmission& transmission : transmissions) {
    if (auto* request = std::get_if<Request>(&transmission)) {
      request->timeout = to.policy.timeout;
      world.fetch(std::move(*request), answered);
    } else if (auto* command = std::get_if<Command>(&transmission)) {
      command->timeout = to.policy.timeout;
      world.execute(std::move(*command), answered);
    } else {
      print(world.loop(), std::move(std::get<Print>(transmission).text), answered);
    }
  }
}

}  // namespace

void carry(World& world, Shipment shipment, std::function<void(Answer)> done) {
  transmit(world, std::make_shared<Trip>(Trip{.shipment = std::move(shipment), .done = std::move(done)}));
}

}  // namespace barkonce
